"""Lets Spark's own readers reach S3, for the SQL views and for Delta tables that are sources."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pyspark import SparkContext

from noterep.core.locations import Bucket, bucket_of, s3_environment
from noterep.engine.jars import s3_jars

_S3A = "org.apache.hadoop.fs.s3a"
_OWN_KEYS = {
    "AWS_ACCESS_KEY_ID": "access.key",
    "AWS_SECRET_ACCESS_KEY": "secret.key",
    "AWS_SESSION_TOKEN": "session.token",
}


def reach(context: SparkContext, location: str) -> None:
    """Prepares a session, which may be a notebook's, for reading from a location."""
    if bucket := bucket_of(location):
        _connect(context, bucket, location.split(":")[0])


def is_local(context: SparkContext) -> bool:
    """Tells whether Spark's tasks run in the driver's own JVM."""
    return str(context.master).partition("[")[0] == "local"


def add_jars(name_of_class: str, jars: Callable[[], Sequence[Path]]) -> list[str]:
    """Loads the jars into the driver unless it has the class. Gives those that the executors then lack."""
    if _has_class(name_of_class):
        return []
    uris = [jar.as_uri() for jar in jars()]
    for uri in uris:
        _loader().addURL(_java().java.net.URL(uri))
    return uris


def _connect(context: SparkContext, bucket: Bucket, scheme: str) -> None:
    """Sets up Hadoop's S3 connector for a bucket.

    Its settings go with each task, and so never into the UI, a command line or a pod's spec.
    """
    hadoop: Any = context._jsc.hadoopConfiguration()
    if not scheme.endswith("a") and hadoop.get(f"fs.{scheme}.impl", f"{_S3A}.").startswith(f"{_S3A}."):
        hadoop.set(f"fs.{scheme}.impl", f"{_S3A}.S3AFileSystem")  # EMR has its own
    if hadoop.get(f"fs.{scheme}.impl") != f"{_S3A}.S3AFileSystem":
        return
    for jar in add_jars(f"{_S3A}.S3AFileSystem", s3_jars):
        if not is_local(context):
            context._jsc.addJar(jar)
    environment = s3_environment()
    settings = {ours: environment[name] for name, ours in _OWN_KEYS.items() if name in environment}
    settings["endpoint.region"] = bucket.region
    if bucket.endpoint:
        settings |= {"endpoint": bucket.endpoint, "path.style.access": "true"}
    if list(hadoop.getPropertySources("fs.s3a.aws.credentials.provider") or ()) == ["core-default.xml"]:
        settings["aws.credentials.provider"] = _providers()
    for key, value in settings.items():
        hadoop.setIfUnset(f"fs.s3a.bucket.{bucket.name}.{key}", value)


def _providers() -> str:
    """Lists where Hadoop is to look for credentials: the keys, or else AWS's own search, as for Arrow and deltalake.

    Hadoop's own search skips profiles and web identities.
    """
    search = "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider"
    if not _has_class(search):  # Hadoop 3.3 has the older SDK
        search = "com.amazonaws.auth.DefaultAWSCredentialsProviderChain"
    return f"{_S3A}.TemporaryAWSCredentialsProvider,{_S3A}.SimpleAWSCredentialsProvider,{search}"


def _has_class(name: str) -> bool:
    return _loader().getResource(f"{name.replace('.', '/')}.class") is not None


def _loader() -> Any:
    return _java().Thread.currentThread().getContextClassLoader()


def _java() -> Any:
    return SparkContext._jvm
