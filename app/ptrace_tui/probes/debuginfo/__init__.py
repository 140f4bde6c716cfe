"""What DWARF and BTF say of a probed function: its variables, their types and places."""
