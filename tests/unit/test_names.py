"""One name for one thing."""

import ast
from collections import Counter

from tests.support.running import ROOT


def test_no_two_classes_have_one_name():
    """The public Session is to its users what the store's is to us."""
    paths = (path for path in ROOT.glob("app/**/*.py") if path.name != "api.py")
    trees = (ast.parse(path.read_text()) for path in paths)
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
