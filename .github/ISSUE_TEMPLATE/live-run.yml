name: What I saw on the live API
description: Tell us how gcap behaved against Google, whether or not it went wrong.
title: "Live run: "
body:
  - type: markdown
    attributes:
      value: |
        Add `--record=run.har` to the command, or run `gcap doctor --probe --record=run.har`.
        Do not repeat a purchase only to record it.

        The recording has no token, and has stand-ins for projects and names. It does show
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
    id: message
    attributes:
      label: Google's error message, if there was one
      description: >-
        The recording leaves it out, since it can name your project, your account or your company.
        Read it, take out what is private, and paste the rest.
      render: text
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
