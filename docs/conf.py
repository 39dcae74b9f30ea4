"""Sphinx's settings. `make docs` builds the manual into build/docs, and its pages load nothing from elsewhere."""

project = "noterep"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 4  # as GitHub names them, so that one link works in both places
highlight_language = "none"
default_role = "code"  # backticks in a docstring
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
autodoc_preserve_defaults = True

html_theme = "furo"
html_title = "noterep"
html_show_copyright = False
html_copy_source = False
