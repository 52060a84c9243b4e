"""The site: `tox -e docs`. Its source is the whole repository, so pages link as they do there."""

import sys
from pathlib import Path

import swarmfit

sys.path.append(str(Path(__file__).parent))

project, release = "swarmfit", swarmfit.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
    "pages",
    "reference",
]
root_doc = "README"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "docs/**",
    "examples/data/SOURCES.md",
    "benchmarks/README.md",
    "plugins/*/README.md",
]
exclude_patterns = [".*", "site", "docs/site"]
myst_heading_anchors = 4

default_role = "py:obj"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_google_docstring = napoleon_use_param = napoleon_use_rtype = False
napoleon_attr_annotations = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "docs/generated/gallery",
    "filename_pattern": ".",
    "reset_modules": ("matplotlib", "pages.name_the_script"),
    "within_subsection_order": "ExampleTitleSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": 1e9,
    "capture_repr": (),
    "remove_config_comments": True,
}

html_theme = "furo"
html_title = f"swarmfit {release}"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_show_copyright = html_copy_source = html_use_index = html_domain_indices = False
copybutton_exclude = ".linenos, .gp, .go"
