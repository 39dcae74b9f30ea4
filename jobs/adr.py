"""spark-submit jobs/adr.py train|score|evaluate|report|export CONFIG"""

from noterep.cli import submit

if __name__ == "__main__":
    submit("adr")
