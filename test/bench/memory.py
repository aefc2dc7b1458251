"""Peak memory of a backend and of the GPU, sampled while something runs."""

import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

SAMPLE_MS = 10


@dataclass
class Peaks:
    host_mb: int = 0
    gpu_mb: int = 0

    def __str__(self) -> str:
        return f"{self.host_mb:,} MB" + (f" + {self.gpu_mb:,} MB on the GPU" if self.gpu_mb else "")


@contextmanager
def watch_backend(pid: int, peaks: Peaks) -> Iterator[None]:
    """Private memory only: the kernel's own peak would count shared buffers too."""
    done = threading.Event()

    def sample() -> None:
        while not done.wait(SAMPLE_MS / 1000):
            (kilobytes,) = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
            peaks.host_mb = max(peaks.host_mb, int(kilobytes) // 1024)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield
    finally:
        done.set()
        sampler.join()


@contextmanager
def watch_gpu(peaks: Peaks) -> Iterator[None]:
    """All that is in use on the first GPU, the CUDA context included."""
    command = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    sampler = subprocess.Popen([*command, f"--loop-ms={5 * SAMPLE_MS}"], stdout=subprocess.PIPE)
    try:
        yield
    finally:
        sampler.terminate()
        peaks.gpu_mb = max(map(int, re.findall(rb"\d+", sampler.communicate()[0])), default=0)


@contextmanager
def watch_memory(pid: int, device: str) -> Iterator[Peaks]:
    peaks = Peaks()
    with watch_backend(pid, peaks), watch_gpu(peaks) if device == "gpu" else nullcontext():
        yield peaks
