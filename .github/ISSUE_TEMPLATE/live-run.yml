name: What I saw on the live API
description: Tell us how gcap behaved against Google, whether or not it went wrong.
title: "Live run: "
body:
  - type: markdown
    attributes:
      value: |
        Add `--record=run.har` to the command, or run `gcap doctor --probe --record=run.har`.
        Do not repeat a purchase only to record it.

        The recording has no token, and has stand-ins for projects, names and addresses. It does show
        zones, hardware, counts and dates, so read it before you attach it.
  - type: textarea
    id: recording
    attributes:
      label: Recording
      description: Rename the file to run.har.json, since GitHub takes that ending, and drop it here.
    validations:
      required: true
  - type: textarea
    id: output
    attributes:
      label: The command, and what it printed
      description: This text has no stand-ins, so take out any name that is private.
      render: console
    validations:
      required: true
  - type: textarea
    id: expected
    attributes:
      label: What you expected, if it was something else
  - type: checkboxes
    id: fixture
    attributes:
      label: Tests
      options:
        - label: The recording may be added to gcap's tests, under the MIT licence.
