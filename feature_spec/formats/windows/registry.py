"""A registry value's data as Sysmon writes it."""

import re

_NUMBER = re.compile(r"-?[0-9]{1,20}|0[xX][0-9a-fA-F]{1,16}")


def details_of(data: str, value_type: str) -> str:
    """`value_type` is such as `Dword` or `REG_DWORD`. A number that comes without one is nearly always a DWORD."""
    kind = value_type.lower()
    if "binary" in kind:
        return "Binary Data"
    if ("word" in kind or not kind) and _NUMBER.fullmatch(data):
        number = int(data, 16 if data[1:2] in ("x", "X") else 10)
        high, low = divmod(number % 2**64, 2**32)
        if "qword" in kind:
            return f"QWORD (0x{high:08x}-0x{low:08x})"
        return f"DWORD (0x{low:08x})" if kind or 0 <= number < 2**32 else data
    return data or ("(Empty)" if "string" in kind or kind.endswith("_sz") else "")
