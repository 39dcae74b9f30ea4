"""The open cases as a workbook, for sites that cannot serve the review page, and the way back from it to decisions."""
