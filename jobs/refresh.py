"""spark-submit jobs/refresh.py CONFIG"""

from noterep.cli import submit

if __name__ == "__main__":
    submit("refresh")
