"""spark-submit jobs/undo.py CONFIG"""

from noterep.cli import submit

if __name__ == "__main__":
    submit("undo")
