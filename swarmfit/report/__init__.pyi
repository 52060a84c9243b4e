from swarmfit.report.fit import report_files as report_files
from swarmfit.report.fit import write_report as write_report
