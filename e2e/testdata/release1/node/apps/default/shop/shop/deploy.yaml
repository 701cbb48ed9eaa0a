
secrets: {word: {age: word.age}}
rollout: {timeout: 30000d, on_failure: stop}
vars: {round: one}
tasks:
  - {id: conf, file: {path: conf, content: "${{ vars.round }} ${{ secrets.word }}"}}
  - {id: note, command: {run: "cat conf >> ran; echo >> ran; echo noted"}}
  - {id: hold, when: 'vars.round != "one"', wait: {path: go}}
