"""spark-submit jobs/diff.py CONFIG"""

from noterep.cli import submit

if __name__ == "__main__":
    submit("diff")
