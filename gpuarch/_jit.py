"""The few low-level tools that let the engine be plain Numba functions over records and pointers.

Nothing here knows about GPUs, and a reader of the engine can skip it. A `Pointer` is unchecked, so that passing the
whole machine to a function costs one register, and `switch` turns a dict of scalar functions into vectorised loops.
"""

import operator
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def jit(function: Callable[..., Any]) -> Any:
    """Compile a function that only other jitted functions call."""
    return numba.njit(function, no_cpython_wrapper=True, **OPTIONS)


def inline(function: Callable[..., Any]) -> Any:
    """Like `jit`, and always inlined into its callers."""
    return numba.njit(function, no_cpython_wrapper=True, forceinline=True, **OPTIONS)


def also_plain(function: Callable[..., Any]) -> Any:
    """Like `inline`, and Python can still call it."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


def pasted(function: Callable[..., Any]) -> Any:
    """Like `inline`, for a large function: it is copied in before typing, and so is not also optimised alone."""
    return numba.njit(function, no_cpython_wrapper=True, inline="always", **OPTIONS)


UNITS: dict[str, tuple[Callable[..., Any], Any]] = {}  # by name, with each before those that call it


def unit(function: Callable[..., Any]) -> Any:
    """Compile a large function on its own, for the types in its annotations, and call it by name.

    Numba optimises a function again inside each of its callers, and theirs, which would triple the engine's build.
    """
    plain: dict[Any, Any] = {int: types.int64, float: types.float64, bool: types.boolean, None: types.none}
    *arguments, result = list[Any](
        plain[kind] if kind in plain else getattr(kind, "numba_type", Pointer(types.int64))  # a record, or lanes
        for kind in function.__annotations__.values()
    )
    name, signature = f"gpuarch_{function.__name__}", result(*arguments)
    UNITS[name] = function, signature
    return types.ExternalFunction(name, signature)


def hook(declaration: Callable[..., Any]) -> Any:
    """Call a unit that another part of the engine defines under the same name."""
    defined = dict(UNITS)
    caller = unit(declaration)
    UNITS.update(defined)
    return caller


class Pointer(types.Type):
    def __init__(self, item: types.Type) -> None:
        self.item = item
        super().__init__(f"Pointer{zlib.crc32(item.name.encode())}")  # the same in every process, as the cache needs

    @property
    def key(self) -> types.Type:
        return self.item


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, table: Pointer) -> None:
        super().__init__(manager, table, I8.as_pointer())


def _item_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = builder.bitcast(arguments[0], context.get_data_type(signature.args[0].item).as_pointer())
    return builder.gep(pointer, [context.cast(builder, arguments[1], signature.args[1], types.int64)], inbounds=True)


@type_callable(operator.getitem)
def _type_get(_: Any) -> Any:
    return lambda table, index: table.item if isinstance(table, Pointer) else None


@type_callable(operator.setitem)
def _type_set(_: Any) -> Any:
    return lambda table, index, value: types.none if isinstance(table, Pointer) else None


@lower_builtin(operator.getitem, Pointer, types.Integer)
def _get(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.unpack_value(builder, signature.return_type, _item_pointer(context, builder, signature, arguments))


@lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)
def _set(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    value = context.cast(builder, arguments[2], signature.args[2], signature.args[0].item)
    builder.store(value, _item_pointer(context, builder, signature, arguments))


@intrinsic
def starting_at(_: Any, table: Any, index: Any) -> Any:
    """The table from one of its items onward."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(_item_pointer(context, builder, signature, arguments), I8.as_pointer())

    return table(table, types.int64), generate


class Struct(types.Record):
    """A record that may hold Pointers, which have no NumPy dtype."""

    @property
    def dtype(self) -> np.dtype:
        return np.dtype((np.void, self.size))


register_model(Struct)(models.RecordModel)


def pointer_to(kind: types.Type) -> Any:
    """A jitted function from an address to the record or table there."""

    @intrinsic
    def at(_: Any, address: Any) -> Any:
        return kind(types.int64), lambda context, b, _, args: b.inttoptr(args[0], context.get_value_type(kind))

    return at


uint8_at, uint16_at, uint32_at, int64_at = (pointer_to(Pointer(t)) for t in (types.u1, types.u2, types.u4, types.i8))


@intrinsic
def new_lanes(_: Any) -> Any:
    """32 uninitialised values that last until the calling function returns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(ir.ArrayType(I64, 32))
            memory.align = 32
        return builder.bitcast(memory, I8.as_pointer())

    return Pointer(types.int64)(), generate


def _hidden_32(builder: Any) -> Any:
    one = builder.module.globals.get("gpuarch_one") or ir.GlobalVariable(builder.module, I64, "gpuarch_one")
    one.initializer, one.linkage = I64(1), "weak"
    return builder.shl(builder.load(one), I64(5))


@intrinsic
def lane_count(_: Any) -> Any:
    """32, hidden from the optimiser, which would otherwise unroll a loop over lanes and then not vectorise it."""
    return types.int64(), lambda context, builder, *_: _hidden_32(builder)


def _unary(result: types.Type, argument: types.Type, emit: Callable[[Any, Any], Any]) -> Any:
    @intrinsic
    def function(_: Any, value: Any) -> Any:
        return result(argument), lambda context, builder, _, arguments: emit(builder, arguments[0])

    return function


as_f32 = _unary(types.f4, types.i8, lambda b, x: b.bitcast(b.trunc(x, I32), ir.FloatType()))
as_f64 = _unary(types.f8, types.i8, lambda b, x: b.bitcast(x, ir.DoubleType()))
f32_bits = _unary(types.i8, types.f4, lambda b, x: b.zext(b.bitcast(x, I32), I64))
f64_bits = _unary(types.i8, types.f8, lambda b, x: b.bitcast(x, I64))
count_ones = _unary(types.i8, types.i8, lambda b, x: b.ctpop(x))
leading_zeros = _unary(types.i8, types.i8, lambda b, x: b.ctlz(x, cgutils.false_bit))
lowest_bit = _unary(types.i8, types.i8, lambda b, x: b.cttz(x, cgutils.false_bit))
reverse_bits = _unary(types.i8, types.i8, lambda b, x: b.bitreverse(x))


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with one rounding."""
    return a(a, a, a), lambda context, builder, _, arguments: builder.fma(*arguments)


@intrinsic
def pick(_: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, marked so that the optimiser does not make it a branch."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    kind = types.float64 if isinstance(a, types.Float) else types.int64
    return kind(types.boolean, kind, kind), generate


@intrinsic
def prefetch(_: Any, place: Any) -> Any:
    """Ask this computer to bring the start of a record or table into its cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [I8.as_pointer(), I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(arguments[0], I8.as_pointer()), I32(0), I32(3), I32(1)])

    return types.none(place), generate


@intrinsic
def exchange(_: Any, address: Any, value: Any) -> Any:
    """Swap a value with the word at an address, atomically among this computer's threads."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("xchg", builder.inttoptr(arguments[0], I64.as_pointer()), arguments[1], "seq_cst")

    return types.int64(types.int64, types.int64), generate


def switch(functions: Mapping[Any, Any]) -> Any:
    """A jitted `for lane in range(32): out[lane] = functions[key](record, a[lane], b[lane], c[lane], e[lane])`."""

    @intrinsic
    def each_lane(_: Any, key: Any, out: Any, record: Any, a: Any, b: Any, c: Any, e: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            key, out, instruction, *rows = arguments
            done = builder.append_basic_block()
            count = _hidden_32(builder)
            # Many virtual machines do not predict a jump through a table. llvmlite's own `add` refuses this name.
            set.add(builder.function.attributes, '"no-jump-tables"="true"')
            choice = builder.switch(key, done)
            for number, function in functions.items():
                choice.add_case(I64(int(number)), block := builder.append_basic_block())
                builder.position_at_end(block)
                kind = types.Dispatcher(function)
                lane_signature = kind.get_call_type(context.typing_context, (record, *[types.int64] * 4), {})
                with cgutils.for_range(builder, count) as loop:
                    result, *values = (
                        builder.gep(builder.bitcast(r, I64.as_pointer()), [loop.index]) for r in (out, *rows)
                    )
                    value = context.get_function(kind, lane_signature)(
                        builder, [instruction, *map(builder.load, values)]
                    )
                    builder.store(context.cast(builder, value, lane_signature.return_type, types.int64), result)
                builder.branch(done)
            builder.position_at_end(done)

        return types.none(types.int64, out, record, a, b, c, e), generate

    return each_lane


@inline
def peek(host: int, size: int) -> int:
    """The unsigned number of 1, 2, 4 or 8 bytes at an address of this computer's."""
    if size == 4:
        return np.int64(uint32_at(host)[0])  # type: ignore[return-value]
    if size == 8:
        return int64_at(host)[0]
    return np.int64(uint16_at(host)[0] if size == 2 else uint8_at(host)[0])  # type: ignore[return-value]


@inline
def poke(host: int, size: int, value: int) -> None:
    if size == 4:
        uint32_at(host)[0] = value
    elif size == 8:
        int64_at(host)[0] = value
    elif size == 2:
        uint16_at(host)[0] = value
    else:
        uint8_at(host)[0] = value
