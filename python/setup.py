"""Tags the wheel for a platform and for any Python, since ctypes loads its libraries."""

from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class PlatformWheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


if not any(Path("src/weft").glob("libweft.*")):
    raise SystemExit("The wheel holds a library that Go builds: run `make wheel` in the repository's root.")

setup(distclass=PlatformDistribution, cmdclass={"bdist_wheel": PlatformWheel})
