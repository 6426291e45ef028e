load_from:
  - python_module:
      module_name: lumen_pipeline.definitions
      location_name: lumen
