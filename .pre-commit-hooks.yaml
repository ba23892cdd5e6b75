- id: pipeline-viz-check
  name: Check the order of tf.data recipes
  entry: pipeline-viz check
  language: python
  files: (^|/)recipes/.*\.ya?ml$
  require_serial: true

- id: pipeline-viz-docs
  name: Keep embedded pipeline-viz figures up to date
  entry: pipeline-viz docs --check .
  language: python
  files: \.(md|markdown|ya?ml)$
  pass_filenames: false
