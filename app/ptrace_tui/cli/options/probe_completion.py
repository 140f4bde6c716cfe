"""Shell code that completes a probe once its binary is typed, by running --probe-list."""

ACTIONS = {"zsh": "_ptrace_tui_probe", "fish": "(_ptrace_tui_probe)"}
FUNCTIONS = {
    "zsh": """_ptrace_tui_probe() {
  [[ $PREFIX == *:* ]] && compadd -- ${(f)"$(ptrace-tui --probe-list "$PREFIX*" 2>/dev/null)"}
}""",
    "fish": """function _ptrace_tui_probe
  set -l word (commandline -ct | string replace -r '^(--probe=)?[\\'"]?' '')
  string match -q -- '*:*' $word; and ptrace-tui --probe-list "$word*" 2>/dev/null
end""",
}
# Bash splits words at colons, so this reads the line itself. $2 is the part that bash replaces.
BASH_WRAPPER = """
_ptrace_tui() {
  local probe=" --probe(=| +)['\\"]?([^ ]*:[^ ]*)$" word found
  [[ ${COMP_LINE:0:COMP_POINT} =~ $probe ]] || { _shtab_ptrace_tui "$@"; return; }
  word=${BASH_REMATCH[2]} COMPREPLY=()
  while IFS= read -r found; do
    if [[ $found == "$word"* ]]; then COMPREPLY+=("$2${found#"$word"}"); fi
  done < <(ptrace-tui --probe-list "$word*" 2>/dev/null)
}
complete -o bashdefault -F _ptrace_tui ptrace-tui
"""
