"""spark-submit jobs/ingest.py CONFIG"""

from noterep.cli import submit

if __name__ == "__main__":
    submit("ingest")
