# compose.yaml extends one of these. They are apart because Compose would build a service that has
# both `image` and `build` whenever the pull fails, and give the result the release's name.
services:
  thrice:
    build: ..
    image: thrice
    # Never fetch a stranger's image of this name. It is built if it is missing.
    pull_policy: never
  thrice-released:
    image: ${THRICE_IMAGE:-}
