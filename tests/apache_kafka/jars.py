"""Kafka's own jars, in a cache outside the repository. Run this module to fetch them."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

POM = Path(__file__).with_name("pom.xml")
_DIGEST = hashlib.sha256(POM.read_bytes()).hexdigest()[:12]
JARS = platformdirs.user_cache_path("csarf-tests") / f"kafka-jars-{_DIGEST}"

_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
# Several share a small machine with the tests, and none lives long.
_SMALL = "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"


def missing():
    """What keeps Kafka from running here, if anything does."""
    if not shutil.which("java"):
        return "Apache Kafka needs Java 17 or newer on PATH, and then `make kafka-jars`"
    return None if JARS.is_dir() else "Apache Kafka needs its jars: run `make kafka-jars`"


def java(main_class, *arguments, log_level="warn"):
    logging = f"-Dorg.slf4j.simpleLogger.defaultLogLevel={log_level}"
    return ["java", *_SMALL, logging, "-cp", f"{JARS}/*", main_class, *map(str, arguments)]


def write_properties(path, settings):
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    return path


def fetch():
    if not shutil.which("mvn"):
        sys.exit("Fetching Kafka's jars needs Maven (mvn) on PATH.")
    JARS.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=JARS.parent) as folder:  # so that none is half there
        pom, jars = shutil.copy(POM, folder), Path(folder, "jars")
        flags = "--quiet", "--batch-mode", "--strict-checksums", f"-DoutputDirectory={jars}"
        subprocess.run(["mvn", *flags, "--file", pom, _COPY], check=True)
        jars.rename(JARS)


if __name__ == "__main__":
    if not JARS.is_dir():
        fetch()
    print(f"Kafka's jars are in {JARS}")
