site_name: csarf
site_description: Online fraud detection on Kafka
site_dir: build/site
strict: true

theme:
  name: material
  font: false # the site loads nothing from elsewhere
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Overview: index.md
      - tutorial.md
      - concepts.md
  - Guides:
      - evaluate.md
      - profiles.md
      - labels.md
      - money.md
      - rules.md
      - review.md
      - kafka.md
      - postgres.md
      - deploy.md
      - operating.md
      - monitoring.md
      - runbook.md
      - drift.md
      - challenger.md
      - forget.md
  - Reference:
      - service.md
      - commands.md
      - config.md
      - metrics.md
      - files.md
      - messages.md
      - guarantees.md
      - model.md
      - boosted.md
      - paper.md
      - performance.md
      - architecture.md
