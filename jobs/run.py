"""spark-submit jobs/run.py CONFIG"""

from noterep.cli import submit

if __name__ == "__main__":
    submit("run")
