# The oldest supported QGIS, numpy and pandas, for `python dev.py test --qgis 3.40`.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - qgis=3.40
  - python=3.11
  - numpy=1.26
  - pandas=2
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
  - psutil
  - pip
  - pip:
      # conda-forge's tslearn does not solve beside QGIS.
      - tslearn
      # Repeated, or pip would upgrade it for tslearn.
      - numpy<2
      - dtaidistance
