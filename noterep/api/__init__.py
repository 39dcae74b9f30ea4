"""The notebook API. Reading needs no JVM and no config, and every call sees the last published run."""
