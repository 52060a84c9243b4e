from .fit import report_files as report_files
from .fit import write_report as write_report
from .front import plot_front as plot_front
