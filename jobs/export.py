"""spark-submit jobs/export.py CONFIG --out DIR"""

from noterep.cli import submit

if __name__ == "__main__":
    submit("export")
