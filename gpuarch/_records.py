"""Records that Python and jitted code both read, each declared as a class with one field a line.

    class Warp(Record):
        pc: int                              # int, float and bool are 8, 8 and 1 bytes; Int8 and its kin are narrower
        lane_pc: Annotated[Table[int], 32]   # a table with a length lies inside the record
        code: Table[Instruction]             # one without is a pointer, which Python sees as the NumPy array
        latest: Latest                       # another record lies inside it too

`Warp(pc=3)` makes one, and `Warp.table(count)` an array of them. All fields start as zero, and a misspelt one raises.
"""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Self, TypeVar, get_args, get_origin, overload

import numba
import numpy as np
from numba import types

from gpuarch._jit import Pointer, Struct, pointer_to

Byte = Annotated[int, np.uint8]
Int8 = Annotated[int, np.int8]
Int16 = Annotated[int, np.int16]
Int32 = Annotated[int, np.int32]
Item = TypeVar("Item")
ALIGNMENT = 256

if TYPE_CHECKING:

    class Table(np.ndarray, Generic[Item]):
        @overload  # type: ignore[override]
        def __getitem__(self, index: int) -> Item: ...
        @overload
        def __getitem__(self, index: Any) -> Any: ...
        def __getitem__(self, index: Any) -> Any: ...

else:

    class Table(Generic[Item]):
        """Items side by side in memory. Jitted code does not check an index."""


Lanes = Table[int]  # a value for each of a warp's 32 lanes


def address(array: np.ndarray) -> int:
    return array.ctypes.data


def aligned_zeros(count: int, dtype: Any = np.uint8) -> Any:
    raw = np.zeros(count * np.dtype(dtype).itemsize + ALIGNMENT, np.uint8)
    return np.ndarray(count, dtype, raw, -address(raw) % ALIGNMENT)


def table_of(values: np.ndarray) -> "Table[int]":
    return np.ascontiguousarray(values, np.int64)  # type: ignore[return-value]


def _layout(annotation: Any) -> tuple[np.dtype, types.Type]:
    """How NumPy and Numba each see a field."""
    if isinstance(annotation, type) and issubclass(annotation, Record):
        return annotation.dtype, annotation.numba_type
    if get_origin(annotation) is Table:
        return np.dtype(np.int64), Pointer(_layout(get_args(annotation)[0])[1])
    if get_origin(annotation) is not Annotated:
        dtype: np.dtype = np.dtype({int: np.int64, float: np.float64, bool: np.bool_}[annotation])
    elif get_origin(get_args(annotation)[0]) is Table:
        table, length = get_args(annotation)
        dtype = np.dtype((_layout(get_args(table)[0])[0], (length,)))
    else:
        dtype = np.dtype(get_args(annotation)[1])
    return dtype, numba.from_dtype(dtype)


class _Field:
    """Reads one from its record's row, unless the record holds it as a Python object."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, record: "Record | None", owner: type["Record"]) -> Any:
        if record is None:
            return self
        value = record._row[self.name]
        if self.name in owner._inner:  # made when first asked for
            return vars(record).setdefault(self.name, owner._inner[self.name](value))
        return value if value.ndim else value.item()


class Record:
    dtype: ClassVar[np.dtype]
    numba_type: ClassVar[types.Type]
    at: ClassVar[Any]  # in jitted code, the record at an address
    _inner: ClassVar[dict[str, type["Record"]]]  # the fields that are records
    _is_pointer: ClassVar[dict[str, bool]]  # for every field
    _row: np.ndarray

    def __init_subclass__(cls) -> None:
        layouts = {name: _layout(annotation) for name, annotation in cls.__annotations__.items()}
        cls.dtype = np.dtype([(name, dtype) for name, (dtype, _) in layouts.items()], align=True)
        places: Any = cls.dtype.fields
        fields = [(name, {"type": kind, "offset": places[name][1]}) for name, (_, kind) in layouts.items()]
        cls.numba_type = Struct(fields, cls.dtype.itemsize, True)
        cls.at = pointer_to(cls.numba_type)
        cls._inner = {name: kind for name, kind in cls.__annotations__.items() if hasattr(kind, "numba_type")}
        cls._is_pointer = {name: isinstance(kind, Pointer) for name, (_, kind) in layouts.items()}
        for name in layouts:
            setattr(cls, name, _Field(name))

    def __init__(self, row: np.ndarray | None = None, /, **fields: Any) -> None:
        vars(self)["_row"] = np.ndarray((), self.dtype, np.zeros(self.dtype.itemsize, np.uint8)) if row is None else row
        self.update(**fields)

    def update(self, /, **fields: Any) -> None:
        row, is_pointer = self._row, self._is_pointer
        for name, value in fields.items():
            if name not in is_pointer:
                raise AttributeError(f"{type(self).__name__} has no field {name!r}")
            if is_pointer[name]:
                vars(self)[name], value = value, address(value)  # which also keeps the array alive
            row[name] = value

    @classmethod
    def table(cls, count: int) -> "Table[Self]":
        return aligned_zeros(count, cls.dtype)

    @property
    def address(self) -> int:
        return address(self._row)

    @property
    def memory(self) -> np.ndarray:
        return self._row

    def _set(self, name: str, value: Any) -> None:
        self.update(**{name: value})

    if not TYPE_CHECKING:  # so that mypy too refuses a misspelt field
        __setattr__ = _set
