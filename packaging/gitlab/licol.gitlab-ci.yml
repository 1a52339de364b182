# Include this file, and extend .licol:
#
#   test:
#     extends: .licol
#     image: YOUR-IMAGE-WITH-LICOL
#     variables:
#       LICOL_RUN: make test
#       LICOL_OPTIONS: --fail-on-refusal
#
# For an agent, replace `script`, and keep its --profile and --output.
.licol:
  variables:
    LICOL_OPTIONS: ""
  before_script:
    # The runner leaves the job's token in this address, and licol would refuse to start.
    - git config --file .git/config remote.origin.url "$CI_PROJECT_URL.git"
    # What a commit brings under this name must not pass for licol's.
    - rm -rf licol-output
  script:
    - set -f
    # With `exec`, licol gets the signal when the job is cancelled.
    - exec licol run --profile ci --output licol-output $LICOL_OPTIONS -- sh -ec "${LICOL_RUN:?name a command}"
  artifacts:
    when: always
    paths:
      - licol-output/
