"""Keys, seccomp and security modules."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *
from ptrace_tui.syscalls.families.control import CallProgram

Keyring = Enum("KEY_SPEC_")
KeyOperation = Enum("KEYCTL_", but=r"(CAPS\d|SUPPORTS)_\w+ MOVE_EXCL")
_RIGHTS = Flags("KEY_", among="KEY_POS_VIEW", bits=None)
_CAPABILITIES = Struct(
    "key_capabilities", first=Flags("KEYCTL_CAPS0_"), second=Flags("KEYCTL_CAPS1_")
)
_ROOM = Out(Bytes(size=RESULT_IF_ROOM))
# The arguments of each operation. A payload is a secret, and is left where it is.
_KEY_ARGUMENTS: dict[str, tuple[Type, ...]] = {
    "GET_KEYRING_ID": (Keyring, Index),
    "JOIN_SESSION_KEYRING": (Text,),
    "UPDATE READ": (Keyring, Address, Size),
    "REVOKE CLEAR ASSUME_AUTHORITY INVALIDATE": (Keyring,),
    "CHOWN": (Keyring, Id, Id),
    "SETPERM": (Keyring, _RIGHTS),
    "DESCRIBE GET_SECURITY": (Keyring, _ROOM, Size),
    "LINK UNLINK": (Keyring, Keyring),
    "SEARCH": (Keyring, Text, Text, Keyring),
    "INSTANTIATE INSTANTIATE_IOV": (Keyring, Address, Size, Keyring),
    "NEGATE": (Keyring, UIndex, Keyring),
    "REJECT": (Keyring, UIndex, Errno, Keyring),
    "SET_REQKEY_KEYRING": (Enum("KEY_REQKEY_DEFL_"),),
    "SET_TIMEOUT": (Keyring, UIndex),
    "SESSION_TO_PARENT": (),
    "GET_PERSISTENT": (Id, Keyring),
    "RESTRICT_KEYRING": (Keyring, Text, Text),
    "MOVE": (Keyring, Keyring, Keyring, Flags("KEYCTL_MOVE_")),
    "CAPABILITIES": (Out(Sized(_CAPABILITIES, size=RESULT)), Size),
    "WATCH_KEY": (Keyring, Fd, Index),
}
# For each argument, the operations under which JSON has it as above. Under others it is a number.
_NO_NUMBER_IN_JSON = (
    "GET_KEYRING_ID JOIN_SESSION_KEYRING UPDATE REVOKE DESCRIBE CLEAR LINK UNLINK SEARCH "
    "READ SETPERM",
    "LINK UNLINK SEARCH DESCRIBE",
    "SEARCH",
    "",
)


def _key_argument(place: int) -> Switch:
    cases: dict[str, Type] = {}
    for names, kinds in _KEY_ARGUMENTS.items():
        kind = kinds[place] if place < len(kinds) else Unused
        for name in names.split():
            alone = name in _NO_NUMBER_IN_JSON[place].split()
            cases[f"KEYCTL_{name}"] = kind if alone else Richer(kind, Hex)
    return Switch("option", cases, Hex)


_NEW_LISTENER = 8
SeccompArgument = Switch(
    "op",
    {
        "SECCOMP_SET_MODE_FILTER": CallProgram,
        "SECCOMP_GET_ACTION_AVAIL": In(Enum("SECCOMP_RET_", but=r"KILL ACTION\w* DATA")),
        "SECCOMP_GET_NOTIF_SIZES": Out(Struct("seccomp_notif_sizes")),
    },
    Hex,
)
FileAccess, NetworkAccess = Flags("LANDLOCK_ACCESS_FS_"), Flags("LANDLOCK_ACCESS_NET_")
Ruleset = Struct(
    "landlock_ruleset_attr",
    handled_access_fs=FileAccess,
    handled_access_net=NetworkAccess,
    scoped=Flags("LANDLOCK_SCOPE_"),
)
Rule = Switch(
    "rule_type",
    {
        "LANDLOCK_RULE_PATH_BENEATH": In(
            Struct("landlock_path_beneath_attr", allowed_access=FileAccess)
        ),
        "LANDLOCK_RULE_NET_PORT": In(
            Struct("landlock_net_port_attr", allowed_access=NetworkAccess)
        ),
    },
    Hex,
)
Attribute = Enum("LSM_ATTR_")
Module = Enum("LSM_ID_", bits=64)
ModuleContext = Struct("lsm_ctx", id=Module)

SYSCALLS = [
    Syscall(
        "add_key",
        SECURITY,
        _type=Text,
        _description=Text,
        _payload=Opaque,
        plen=Size,
        ringid=Keyring,
    ),
    Syscall(
        "request_key",
        SECURITY,
        _type=Text,
        _description=Text,
        _callout_info=Text,
        destringid=Keyring,
    ),
    Syscall(
        "keyctl",
        SECURITY,
        option=KeyOperation,
        arg2=_key_argument(0),
        arg3=_key_argument(1),
        arg4=_key_argument(2),
        arg5=_key_argument(3),
        tentative=True,
    ),
    Syscall(
        "seccomp",
        SECURITY,
        op=Enum("SECCOMP_", r"SET_MODE_\w+ GET_\w+"),
        flags=Flags("SECCOMP_FILTER_FLAG_"),
        uargs=SeccompArgument,
        returns=Switch("flags", {0: Long}, NewFd, _NEW_LISTENER),
    ),
    Syscall(
        "landlock_create_ruleset",
        SECURITY | DESC,
        attr=In(Sized(Ruleset, size="size")),
        size=Size,
        flags=Flags("LANDLOCK_CREATE_RULESET_"),
        returns=Switch("flags", {0: NewFd}, Long),
        tentative=True,
    ),
    Syscall(
        "landlock_add_rule",
        SECURITY | DESC,
        ruleset_fd=Fd,
        rule_type=Enum("LANDLOCK_RULE_"),
        rule_attr=Rule,
        flags=Flags("LANDLOCK_ADD_RULE_"),
    ),
    Syscall(
        "landlock_restrict_self",
        SECURITY | DESC,
        ruleset_fd=Fd,
        flags=Flags("LANDLOCK_RESTRICT_SELF_"),
    ),
    Syscall(
        "lsm_get_self_attr",
        SECURITY,
        attr=Attribute,
        ctx=Out(ModuleContext, When.POSITIVE),
        size=InOut(UInt),
        flags=Flags("LSM_FLAG_"),
    ),
    Syscall(
        "lsm_set_self_attr",
        SECURITY,
        attr=Attribute,
        ctx=In(ModuleContext),
        size=UInt,
        flags=Reserved,
    ),
    Syscall(
        "lsm_list_modules",
        SECURITY,
        ids=Out(Array(Module, size=Length(Op.RETURNED, "size"))),
        size=InOut(UInt),
        flags=Reserved,
    ),
]
