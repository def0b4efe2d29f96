"""Arrays in device memory, and views of them."""

import math
import operator
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from gpuarch._records import address, aligned_zeros
from gpuarch.memory.allocation import Allocation, map_memory
from gpuarch.memory.room import check_room, explaining_shortage
from gpuarch.runtime import session
from gpuarch.runtime.estimating import partial_results

Order = Literal["C", "F"]


class DeviceArray:
    """What `cuda.to_device` and `cuda.device_array` return. Slices share its memory."""

    def __init__(self, allocation: Allocation, array: np.ndarray) -> None:
        self._allocation, self._array = allocation, array  # a view of the allocation's bytes

    shape = property(lambda self: self._array.shape)
    strides = property(lambda self: self._array.strides)
    dtype = property(lambda self: self._array.dtype)
    size = property(lambda self: self._array.size)
    ndim = property(lambda self: self._array.ndim)
    nbytes = alloc_size = property(lambda self: self._array.nbytes)
    T = property(lambda self: self.transpose())
    flags = property(lambda self: {"C_CONTIGUOUS": self.is_c_contiguous(), "F_CONTIGUOUS": self.is_f_contiguous()})

    def is_c_contiguous(self) -> bool:
        return self._array.flags.c_contiguous

    def is_f_contiguous(self) -> bool:
        return self._array.flags.f_contiguous

    def copy_to_host(self, ary: np.ndarray | None = None, stream: Any = 0) -> np.ndarray:
        partial_results.warn_of(self._allocation)
        if ary is None:
            return _noted("to host", self._array.copy(order="K"), stream, self)
        if not isinstance(ary, np.ndarray):
            raise TypeError(f"copy_to_host fills a NumPy array, not a {type(ary).__name__}.")
        _copy(ary, self._array)
        return _noted("to host", ary, stream, self)

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        source = ary._array if isinstance(ary, DeviceArray) else np.asarray(ary)
        _copy(self._array, source)
        _noted("on device" if isinstance(ary, DeviceArray) else "to device", source, stream, self)
        self._mark_written(...)
        if self.nbytes == self._allocation.memory.size:
            self._allocation.sampled_by = ary._allocation.sampled_by if isinstance(ary, DeviceArray) else ""

    def _mark_written(self, index: Any) -> None:
        if self.dtype.kind == "V":  # records, which may be written a field at a time
            self._allocation.written = None
        elif (flags := self._allocation.written) is not None and self.size:
            view = np.ndarray(self.shape, self.dtype, flags, offset_in_allocation(self), self.strides)
            view[index] = np.frombuffer(b"\1" * self.dtype.itemsize, self.dtype)[0]

    def _view(self, array: np.ndarray) -> "DeviceArray":
        if array.size and not np.may_share_memory(array, self._allocation.memory):
            raise ValueError("That would need a copy of the device array. Use copy_to_host() first.")
        return DeviceArray(self._allocation, array)

    def reshape(self, *shape: Any, order: Order = "C") -> "DeviceArray":
        return self._view(self._array.reshape(*shape, order=order))

    def ravel(self, order: Order = "C", stream: Any = 0) -> "DeviceArray":
        return self._view(self._array.ravel(order))

    def squeeze(self, axis: Any = None, stream: Any = 0) -> "DeviceArray":
        return self._view(self._array.squeeze(axis))

    def view(self, dtype: Any) -> "DeviceArray":
        return self._view(self._array.view(dtype))

    def transpose(self, axes: Any = None) -> "DeviceArray":
        """A new array, as in numba.cuda, and not a view."""
        return copy_of(np.ascontiguousarray(self._array.transpose(axes)), kind="on device")

    def split(self, section: int, stream: Any = 0) -> Iterator["DeviceArray"]:
        return (self[start : start + section] for start in range(0, len(self), section))

    def __getitem__(self, index: Any) -> Any:
        part = self._array[index]
        if isinstance(part, np.void):  # a record stays a view, which can be written
            self._allocation.written = None
        if isinstance(part, np.ndarray):
            return self._view(part)
        partial_results.warn_of(self._allocation)
        _wait_for_default_stream()
        return part

    def __setitem__(self, index: Any, value: Any) -> None:
        _wait_for_default_stream()
        self._array[index] = value
        self._mark_written(index)

    def __reduce__(self) -> tuple[Any, ...]:
        return _view_of, (self._allocation, self.shape, self.dtype, offset_in_allocation(self), self.strides)

    def __len__(self) -> int:
        return len(self._array)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.copy_to_host(), dtype)

    def __repr__(self) -> str:
        return f"<device array: shape {self.shape}, {self.dtype}; copy_to_host() fetches its values>"


def _view_of(allocation: Allocation, shape: Any, dtype: np.dtype, offset: int, strides: Any) -> DeviceArray:
    return DeviceArray(allocation, np.ndarray(shape, dtype, allocation.memory, offset, strides))


def offset_in_allocation(array: DeviceArray) -> int:
    view, memory = array._array, array._allocation.memory
    is_whole = view.nbytes == memory.size and view.flags.forc
    return 0 if is_whole or not view.size else address(view) - address(memory)


def _noted(kind: str, host: np.ndarray, stream: Any, device: DeviceArray) -> np.ndarray:
    now = session.current()
    if now.races:
        now.races.copy(kind, host, stream, device._array)
    if now.journal:
        now.journal.copy(kind, host, stream, device._array)
    return host


def _wait_for_default_stream() -> None:
    """As numba.cuda does, to get or set elements from the host."""
    if races := session.current().races:
        races.wait_for(races.enqueue(0))


def _copy(target: np.ndarray, source: np.ndarray) -> None:
    if target.dtype != source.dtype:
        raise TypeError(f"Cannot copy {source.dtype} into {target.dtype}. Convert it first with astype().")
    if target.squeeze().shape != source.squeeze().shape:
        raise ValueError(f"Cannot copy shape {source.shape} into shape {target.shape}. They must match.")
    target[...] = source.reshape(target.shape)


def allocate(shape: Any, dtype: np.dtype, order: Order = "C", strides: tuple[int, ...] | None = None) -> DeviceArray:
    lengths = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    if min((*lengths, *(strides or ()), 0)) < 0:
        raise ValueError(f"A device array's shape and strides cannot be negative: {lengths}, {strides}.")
    size = math.prod(lengths) * dtype.itemsize
    if strides and size:
        size = dtype.itemsize + sum((length - 1) * step for length, step in zip(lengths, strides, strict=True))
    what, cure = f"An array of shape {lengths}", "Use a smaller one."
    check_room(what, cure, session.current().gpu, size, size)
    with explaining_shortage(what, cure):
        memory = aligned_zeros(size)
        allocation = Allocation(memory, np.zeros(size, np.uint8))
    return DeviceArray(allocation, np.ndarray(lengths, dtype, memory, strides=strides, order=order))


class _Shared:
    """Lets a NumPy array, and every view of it, keep an allocation alive."""

    def __init__(self, array: DeviceArray) -> None:
        self.allocation, self.__array_interface__ = array._allocation, array._allocation.memory.__array_interface__


def mapped(array: DeviceArray) -> np.ndarray:
    """A NumPy array of the same bytes, which kernels will use where they are."""
    map_memory(array._allocation)
    return np.ndarray(array.shape, array.dtype, np.asarray(_Shared(array)), offset_in_allocation(array), array.strides)


def order_of(array: np.ndarray) -> Order:
    return "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"


def copy_of(array: np.ndarray, stream: Any = 0, kind: str = "to device") -> DeviceArray:
    if array.dtype.hasobject or isinstance(array, np.ma.MaskedArray):
        raise TypeError("Only plain arrays of numbers can go to the device. Convert it with np.asarray(x, dtype).")
    copy = allocate(array.shape, array.dtype, order_of(array))
    copy._array[...], copy._allocation.written = _noted(kind, array, stream, copy), None
    return copy
