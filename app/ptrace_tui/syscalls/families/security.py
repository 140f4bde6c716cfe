"""Keys, seccomp and security modules."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

Keyring = Enum("KEY_SPEC_")
KeyOperation = Enum("KEYCTL_", but=r"(CAPS\d|SUPPORTS)_\w+ MOVE_EXCL")
_ON_A_KEY = (
    "KEYCTL_GET_KEYRING_ID KEYCTL_UPDATE KEYCTL_REVOKE KEYCTL_DESCRIBE KEYCTL_CLEAR KEYCTL_LINK "
    "KEYCTL_UNLINK KEYCTL_SEARCH KEYCTL_READ KEYCTL_SETPERM"
)
KeySecond = Switch("option", {_ON_A_KEY: Keyring, "KEYCTL_JOIN_SESSION_KEYRING": Text}, Hex)
KeyThird = Switch(
    "option",
    {
        "KEYCTL_LINK KEYCTL_UNLINK": Keyring,
        "KEYCTL_SEARCH": Text,
        "KEYCTL_DESCRIBE": Out(Bytes(size=RESULT_IF_ROOM)),
    },
    Hex,
)
KeyFourth = Switch("option", {"KEYCTL_SEARCH": Text}, Hex)
_NEW_LISTENER = 8
SeccompArgument = Switch(
    "op",
    {
        "SECCOMP_SET_MODE_FILTER": In(Struct("sock_fprog")),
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
    # A key's payload is a secret, and is left where it is.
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
        arg2=KeySecond,
        arg3=KeyThird,
        arg4=KeyFourth,
        arg5=Hex,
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
