# The development environment that dev.py builds. Python libraries that users need are in requirements.txt.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - qgis=3.44
  - python=3.11
  - numpy>=2
  - pandas>=3
  - scipy
  - shapely
  - scikit-learn
  - statsmodels
  - numba
  - matplotlib-base
  - jinja2
  - charset-normalizer
  - pytest
  - hypothesis
  - ruff
  - mypy
  - pip
