warehouse: s3://hospital/warehouse
sources:
  notes: {path: s3://hospital/extracts/notes}
  events: {path: s3://hospital/extracts/events}
tracking: {uri: "http://mlflow.mlflow:5000"}
