from pipeline.io.downloads.globs import data_files
from pipeline.io.locations import base_name, is_data_file, parent

__all__ = ["base_name", "data_files", "is_data_file", "parent"]
