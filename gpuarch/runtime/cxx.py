"""`gpuarch.compile_cuda`: kernels in CUDA C++, with their source lines."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpuarch.compiler import nvrtc
from gpuarch.errors import CompileError, LaunchError, Location, did_you_mean
from gpuarch.ptx.parse import parse
from gpuarch.runtime import session
from gpuarch.runtime.configuration import USAGE, Preferences
from gpuarch.runtime.loaded import PtxKernel, kernel_of

OLDEST, AMPERE = 75, 80  # NVRTC knows nothing before 7.5, and the engine no instruction that came after 8.0
ELEMENTS = {"float": "f4", "double": "f8", "half": "f2", "__half": "f2", "short": "i2", "int": "i4", "long long": "i8"}
ELEMENTS |= {f"{u}int{8 * size}_t": f"{u or 'i'}{size}" for u in ("", "u") for size in (2, 4, 8)}
ELEMENTS |= {"unsigned": "u4", "unsigned int": "u4", "unsigned short": "u2", "unsigned long long": "u8"}


def _plain(mangled: str) -> str:
    """A function's own name, from one such as _Z5scalePf or _ZN4demo5scaleEPf."""
    name, rest = mangled, re.sub(r"^_ZN?L?", "", mangled) if mangled.startswith("_Z") else ""
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        name, rest = rest[length.end() : end], rest[end:] * mangled.startswith("_ZN")
    return name


@dataclass
class Unit:
    """Some CUDA C++. It is compiled for each generation that runs it, since headers choose by __CUDA_ARCH__."""

    source: str
    file: str
    names: Sequence[str] = ()  # of kernels that C++ must look up, such as "reduce<256>"
    options: Sequence[str] = ()
    _built: dict[int, dict[str, PtxKernel]] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": {}}

    def kernels(self, architecture: int = AMPERE) -> dict[str, PtxKernel]:
        if architecture not in self._built:
            self._built[architecture] = self._build(architecture)
        return self._built[architecture]

    def _build(self, architecture: int) -> dict[str, PtxKernel]:
        lines = [Location(self.file, n, text) for n, text in enumerate(re.split(r"\r\n?|\n", self.source), 1)]
        compiled = nvrtc.to_ptx(lines, architecture, self.names, self.options)
        if compiled.warnings and not self._built:
            warnings.warn(compiled.warnings.replace(nvrtc.FILE, self.file), stacklevel=1)
        module, entries = parse(compiled.ptx), dict(compiled.entries)
        for routine in module.routines.values():
            if routine.is_entry and routine.name not in compiled.entries.values():
                if entries.setdefault(name := _plain(routine.name), routine.name) != routine.name:
                    raise CompileError(f"Several kernels are called {name}.", "Give each its own name.")
        if not entries:
            cure = "It needs a __global__ function. For a template, name an instance, such as reduce<256>."
            raise CompileError("The CUDA C++ has no kernel.", cure)
        numbers = [number for number, file in module.files.items() if file.endswith(nvrtc.FILE)]
        origins = {(number, line.line): line for number in numbers for line in lines}
        shared: dict[int, np.ndarray] = {}
        return {name: kernel_of(module, entry, name, origins, shared) for name, entry in entries.items()}

    def pointers(self, name: str) -> dict[int, tuple[str, np.dtype]]:
        """The parameters that plainly point to one type of number: by position, each as declared and its type."""
        text = re.sub(r"(?s)//[^\n]*|/\*.*?\*/|\b(const|volatile|__restrict__)\b", " ", self.source)
        heads = re.findall(rf"__global__[^;{{]*?\b{re.escape(name.split('<')[0])}\s*\(([^()<>]*)\)\s*{{", text)
        found = {}
        for position, words in enumerate(heads[0].split(",") if len(heads) == 1 else []):
            declared = " ".join(words.split())
            if (pointer := re.fullmatch(r"([\w ]+?) ?(\* ?\w*| \w+ ?\[\])", declared)) and pointer[1] in ELEMENTS:
                found[position] = declared, np.dtype(ELEMENTS[pointer[1]])
        return found


@dataclass(frozen=True, eq=False, repr=False)
class CudaKernel:
    """A __global__ function. Launch it as `kernel[grid, block, 0, shared_bytes](*arguments)`."""

    _unit: Unit
    name: str
    _preferences: Preferences = field(default_factory=Preferences)

    def with_options(self, **options: Any) -> "CudaKernel":
        """The same kernel with another `max_registers` or `carveout`."""
        return replace(self, _preferences=replace(self._preferences, **options))

    def _for_this_gpu(self) -> PtxKernel:
        gpu = session.current().gpu
        try:
            kernels = self._unit.kernels(AMPERE if gpu.compute_capability >= (8, 0) else OLDEST)
        except CompileError as error:
            cure = f"It compiles for Ampere, and not for the {gpu.name}. Launch it inside gpuarch.profile('A100')."
            raise CompileError(error.problem, cure, error.location) from None
        if self.name not in kernels:
            raise CompileError(f"{self.name} is left out when compiling for the {gpu.name}.", "Check its #if.")
        return kernels[self.name].with_options(**vars(self._preferences))

    def __getitem__(self, settings: Any) -> Callable[..., None]:
        def launch(*arguments: Any) -> None:
            for position, (declared, dtype) in self._unit.pointers(self.name).items():
                given = getattr(arguments[position], "dtype", dtype) if position < len(arguments) else dtype
                if (given.kind.replace("u", "i"), given.itemsize) != (dtype.kind.replace("u", "i"), dtype.itemsize):
                    problem = f"{self.name} takes {declared}, and was given {given} as argument {position}."
                    raise LaunchError(problem, f"C++ does not convert it. Make the array with dtype=np.{dtype}.")
            self._for_this_gpu()[settings](*arguments)

        return launch

    def __call__(self, *arguments: Any) -> None:
        raise LaunchError(f"{self.name} was called without a grid and block size.", USAGE)

    def __repr__(self) -> str:
        return f"<CUDA C++ kernel {self.name}>"


def compile_cuda(source: str, name: str | None = None, options: Sequence[str] = ()) -> CudaKernel:
    """The kernel in some CUDA C++. `name` chooses among several, or is a template's instance, such as "scan<256>".

    `options` go to NVRTC, as in ["-DTILE=32"].
    """
    if not isinstance(source, str):
        raise TypeError(f"compile_cuda takes text, not {type(source).__name__}. For a file, use Path(f).read_text().")
    names = [name] if name and not name.isidentifier() else []
    unit = Unit(
        source.removeprefix("\ufeff"), "CUDA C++", names, options.split() if isinstance(options, str) else options
    )
    known = list(unit.kernels())
    if name is None and len(known) > 1:
        raise CompileError(f"The CUDA C++ has several kernels: {', '.join(known)}.", "Choose one with name=.")
    if name is not None and name not in known:
        raise CompileError(
            f"There is no kernel {name!r}.", f"{did_you_mean(name, known)}There are: {', '.join(known)}."
        )
    return CudaKernel(unit, name or known[0])
