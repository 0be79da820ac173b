# The development environment that dev.py builds. What users need is in requirements.txt.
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
  - numba
  - scikit-learn
  - threadpoolctl
  - jinja2
  - statsmodels
  - imbalanced-learn
  - python-duckdb
  - openpyxl
  - charset-normalizer
  - pytest
  - pytest-xdist
  - hypothesis
  - ruff
  - mypy
  - psutil
  - pip
  - pip:
      # conda-forge's tslearn does not solve beside QGIS.
      - tslearn
      - import-linter
      - dtaidistance
      - bandit
