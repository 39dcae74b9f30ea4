"""The jars that Spark lacks: fetched once, or taken from the folder that NOTEREP_JARS names."""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from noterep.core.errors import InputError

# One remote resolver: Spark's own chain fails when ~/.m2 holds a POM without its jar.
_IVY_SETTINGS = """<ivysettings>
  <settings defaultResolver="central"/>
  <resolvers><ibiblio name="central" m2compatible="true"/></resolvers>
</ivysettings>"""
_IVY_MODULE = """<ivy-module version="2.0">
  <info organisation="noterep" module="jars"/>
  <dependencies><dependency org="{}" name="{}" rev="{}" conf="default->{}"/></dependencies>
</ivy-module>"""


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    if java := shutil.which("java", path=f"{home}/bin" if home else None):
        return java
    raise InputError(
        "Spark needs Java 17: install it (apt install openjdk-17-jre-headless) or set JAVA_HOME."
    )


def delta_jars() -> list[Path]:
    import pyspark

    major, minor = pyspark.__version__.split(".")[:2]
    artifacts = ["delta-spark_2.12" if major == "3" else f"delta-spark_{major}.{minor}_2.13", "delta-storage"]
    jars = [_folder() / f"{artifact}-{version('delta-spark')}.jar" for artifact in artifacts]
    for artifact, jar in zip(artifacts, jars, strict=True):
        if not jar.exists():
            wanted = f"{' and '.join(jar.name for jar in jars)} (Maven group io.delta)"
            with _fetched(wanted, "io.delta", artifact, version("delta-spark"), "master") as found:
                (found / jar.name).replace(jar)
    return jars


def s3_jars() -> list[Path]:
    """Gives the jars of Hadoop's S3 connector and all that it needs, and fetches them if they are missing.

    They differ by release, so they have a folder of their own.
    """
    release = _of_spark("hadoop-client-api").stem.removeprefix("hadoop-client-api-")
    folder = _folder() / f"hadoop-aws-{release}"
    if not folder.exists():
        wanted = f"hadoop-aws {release} and its dependencies"
        with _fetched(wanted, "org.apache.hadoop", "hadoop-aws", release, "default") as found:
            if not folder.exists():  # another job may have been quicker
                found.rename(folder)
    return sorted(folder.glob("*.jar"))


def _folder() -> Path:
    return Path(os.environ.get("NOTEREP_JARS") or user_cache_path("noterep") / "jars").absolute()


def _of_spark(artifact: str) -> Path:
    from pyspark.find_spark_home import _find_spark_home

    return next(Path(_find_spark_home()).glob(f"jars/{artifact}-*.jar"))


@contextmanager
def _fetched(wanted: str, *dependency: str) -> Iterator[Path]:
    """Downloads jars into a scratch folder beside their place, so that they can be moved there whole."""
    advice = "Make a folder of them with `python -m noterep.jars --s3 FOLDER`, and name it in NOTEREP_JARS."
    if os.environ.get("NOTEREP_JARS"):
        raise InputError(f"Spark needs {wanted}, which are not in {_folder()}. {advice}")
    _folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_folder()) as scratch:
        Path(scratch, "settings.xml").write_text(_IVY_SETTINGS)
        Path(scratch, "ivy.xml").write_text(_IVY_MODULE.format(*dependency))
        command = [find_java(), "-jar", str(_of_spark("ivy")), "-settings", "settings.xml", "-ivy", "ivy.xml"]
        command += ["-cache", scratch, "-retrieve", "found/[artifact]-[revision].[ext]"]
        if subprocess.run(command, cwd=scratch, capture_output=True).returncode:
            raise InputError(f"Spark needs {wanted}, which could not be downloaded. {advice}")
        yield Path(scratch, "found")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m noterep.jars", description="Fetch the jars that Spark lacks."
    )
    parser.add_argument("--s3", action="store_true", help="Hadoop's connector too, which takes 650 MB")
    parser.add_argument("folder", nargs="?", type=Path, help="also copy them here, for NOTEREP_JARS")
    options = parser.parse_args()
    if options.folder:
        os.environ.pop("NOTEREP_JARS", None)  # which may name that very folder, still empty
    for jar in [*delta_jars(), *(s3_jars() if options.s3 else [])]:
        if options.folder:
            copy = options.folder / jar.relative_to(_folder())
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(jar, copy)
