"""Delta's jars: fetched once, or taken from the folder that NOTEREP_JARS names."""

import os
import shutil
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from noterep.errors import InputError

# One remote resolver: Spark's own chain fails when ~/.m2 holds a POM without its jar.
_IVY_SETTINGS = """<ivysettings>
  <settings defaultResolver="central"/>
  <resolvers><ibiblio name="central" m2compatible="true"/></resolvers>
</ivysettings>"""
_IVY_MODULE = """<ivy-module version="2.0">
  <info organisation="noterep" module="jars"/>
  <dependencies><dependency org="io.delta" name="{}" rev="{}" conf="default->master"/></dependencies>
</ivy-module>"""


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    if java := shutil.which("java", path=f"{home}/bin" if home else None):
        return java
    raise InputError(
        "Spark needs Java 17: install it (apt install openjdk-17-jre-headless) or set JAVA_HOME."
    )


def delta_artifacts() -> list[str]:
    import pyspark

    major, minor = pyspark.__version__.split(".")[:2]
    return ["delta-spark_2.12" if major == "3" else f"delta-spark_{major}.{minor}_2.13", "delta-storage"]


def delta_jars() -> list[Path]:
    own_folder = os.environ.get("NOTEREP_JARS")
    folder = Path(own_folder or user_cache_path("noterep") / "jars").absolute()
    jars = [folder / f"{artifact}-{version('delta-spark')}.jar" for artifact in delta_artifacts()]
    for artifact, jar in zip(delta_artifacts(), jars, strict=True):
        if not jar.exists() and (own_folder or not _fetch(artifact, jar)):
            raise InputError(
                f"Spark needs {' and '.join(jar.name for jar in jars)} (Maven group io.delta), "
                + (f"which are not in {folder}." if own_folder else "which could not be downloaded.")
                + " Put them in a folder, and name it in NOTEREP_JARS."
            )
    return jars


def _fetch(artifact: str, jar: Path) -> bool:
    from pyspark.find_spark_home import _find_spark_home

    ivy = next(Path(_find_spark_home()).glob("jars/ivy-*.jar"))
    jar.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
        Path(scratch, "settings.xml").write_text(_IVY_SETTINGS)
        Path(scratch, "ivy.xml").write_text(_IVY_MODULE.format(artifact, version("delta-spark")))
        command = [
            find_java(),
            "-jar",
            str(ivy),
            "-settings",
            "settings.xml",
            "-ivy",
            "ivy.xml",
            "-cache",
            scratch,
        ]
        subprocess.run(command, cwd=scratch, capture_output=True)
        for fetched in Path(scratch).rglob(jar.name):
            fetched.replace(jar)
    return jar.exists()


if __name__ == "__main__":
    try:
        delta_jars()
    except InputError as error:
        raise SystemExit(str(error)) from None
