"""Do these features help? Learning curves, the relatedness test, the report and MLflow."""
