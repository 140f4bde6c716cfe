"""Following the references between DWARF's entries. Use it inside `Elf.parsing`."""

from typing import Any
from weakref import WeakKeyDictionary

Unit = Any  # pyelftools' CompileUnit
Die = Any  # and its DIE

# An entry with one of these stands for another, which has the rest of its attributes.
_ORIGINS = ("DW_AT_abstract_origin", "DW_AT_specification")
_ORIGINS_MAX = 8
_IN_SUPPLEMENT = {
    f"DW_FORM_{form}"
    for form in ("GNU_ref_alt", "GNU_strp_alt", "ref_sup4", "ref_sup8", "strp_sup")
}

_type_offsets: WeakKeyDictionary[Any, dict[int, int]] = WeakKeyDictionary()


def _type_with(dwarf: Any, signature: int) -> Die:
    """pyelftools seeks type units only where DWARF 4 has them; DWARF 5's lie among the others."""
    if dwarf not in _type_offsets:
        _type_offsets[dwarf] = {
            unit["type_signature"]: unit.cu_offset + unit["type_offset"]
            for unit in dwarf.iter_CUs()
            if "type_signature" in unit.header
        }
    if signature in _type_offsets[dwarf]:
        return dwarf.get_DIE_from_refaddr(_type_offsets[dwarf][signature])
    return dwarf.get_DIE_by_sig8(signature)


def referenced(die: Die, name: str) -> Die:
    """The entry that an attribute leads to, which may lie in another unit or in the supplement."""
    link = die.attributes[name]
    if link.form == "DW_FORM_ref_sig8":
        return _type_with(die.dwarfinfo, link.raw_value)
    found = die.get_DIE_from_attribute(name)
    if stub := found.attributes.get("DW_AT_signature"):
        return _type_with(found.dwarfinfo, stub.raw_value)
    return found


def _has(die: Die, name: str) -> bool:
    """What lies in a missing supplement is absent: pyelftools would give its offset for it."""
    if not (found := die.attributes.get(name)):
        return False
    return found.form not in _IN_SUPPLEMENT or bool(die.dwarfinfo.supplementary_dwarfinfo)


def declaration_with(die: Die, name: str) -> Die | None:
    """The entry, or the declaration that it stands for, whichever has the attribute."""
    for _ in range(_ORIGINS_MAX):
        if _has(die, name):
            return die
        links = [link for link in _ORIGINS if _has(die, link)]
        if not links:
            break
        die = referenced(die, links[0])
    return None


def attribute(die: Die, name: str) -> Any:
    """The value, here or in the declaration that this entry stands for; else None."""
    holder = declaration_with(die, name)
    return holder.attributes[name].value if holder else None
