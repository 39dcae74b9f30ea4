"""spark-submit jobs/evaluate.py CONFIG --out DIR"""

from noterep.cli import submit

if __name__ == "__main__":
    submit("evaluate")
