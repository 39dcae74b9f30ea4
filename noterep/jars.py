"""`python -m noterep.jars [--s3] [FOLDER]` fetches the jars that Spark lacks ahead of time."""

from noterep.core.errors import InputError
from noterep.engine.jars import main

if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        raise SystemExit(str(error)) from None
