- id: parsimony
  name: size budget
  description: Holds the staged change to the budget in parsimony.toml or pyproject.toml.
  entry: parsimony measure --staged --require-budget
  language: python
  additional_dependencies: [".[languages]"]
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"

- id: parsimony-setup
  name: install the TypeScript parser
  description: Run it once, if the repository has JavaScript or TypeScript.
  entry: parsimony setup typescript
  language: python
  additional_dependencies: [".[languages]"]
  pass_filenames: false
  always_run: true
  stages: [manual]
  minimum_pre_commit_version: "3.2.0"
