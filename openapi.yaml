info:
  description: 'Upload a table of cardiac patients, mine rules from it, and ask about single patients.


    A first analysis takes four calls:


    1. `POST /v1/datasets` uploads the table.

    2. `POST /v1/jobs` mines it. Its examples show the usual jobs.

    3. `GET /v1/jobs/{job_id}?wait=5` gives the `ruleset_id` once the job has ended.

    4. `GET /v1/rulesets/{ruleset_id}/rules?stage=shortlist` gives the findings, and `.../report` a page about them.


    Send `Authorization: Bearer KEY`. Errors are RFC 9457 problems. Lists are `items`, `total` and `next`.

    This is a research and decision-support tool, not a certified medical device.'
  license:
    name: Apache-2.0
    identifier: Apache-2.0
  title: cardiorules
  version: 0.1.0
paths:
  /v1/datasets:
    post:
      parameters:
      - in: query
        name: name
        description: A label for people. By default the file's name, if it was sent.
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        required: false
      - in: query
        name: format
        description: By default, known from the content.
        schema:
          type: string
          enum:
          - csv
          - tsv
          - xlsx
          - xls
          - arff
          - parquet
          - json
          - jsonl
          - sav
          - dta
          - sas7bdat
          - xpt
          - baskets
          - fhir
        required: false
      - in: query
        name: encoding
        description: For text that is not UTF-8, UTF-16 or Windows-1252.
        schema:
          type: string
        required: false
      - in: query
        name: delimiter
        description: The character between cells.
        schema:
          type: string
          pattern: ^[\t ,;:|~^#$]$
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: header_row
        description: The row of names, from 1; 0 if there is none.
        schema:
          type: integer
          minimum: 0
          maximum: 200
        required: false
      - in: query
        name: units_row
        description: Whether the row under the header holds units.
        schema:
          type: boolean
        required: false
      - in: query
        name: footer_rows
        description: How many last rows are notes or totals.
        schema:
          type: integer
          minimum: 0
          maximum: 20
        required: false
      - in: query
        name: short_rows
        description: Accept rows that end early, their last cells being empty.
        schema:
          type: boolean
        required: false
      - in: query
        name: sheet
        description: The Excel sheet, where several hold tables.
        schema:
          type: string
        required: false
      - in: query
        name: member
        description: The file to read in a zip, where several hold tables.
        schema:
          type: string
        required: false
      - in: query
        name: labels
        description: false reads SPSS, Stata and SAS codes, not their labels.
        schema:
          type: boolean
        required: false
      - in: query
        name: missing
        description: Further values that mean unknown, in any column.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: not_missing
        description: Values such as `NA` that are real here.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: numeric
        description: Columns to read as numbers; anything else in them is missing.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: categorical
        description: Columns to read as categories, as written.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: ordered
        description: A column and its levels from low to high, as in `pain:none,some,bad`.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: case_sensitive
        description: Keep categories apart that differ only in case.
        schema:
          type: boolean
        required: false
      - in: query
        name: basket
        description: 'In a long table of patients and codes: the patient''s column.'
        schema:
          type: string
        required: false
      - in: query
        name: item
        description: 'In a long table of patients and codes: the code''s column.'
        schema:
          type: string
        required: false
      - in: query
        name: risk_factors
        description: 'FHIR: take risk factors from before the event, or after.'
        schema:
          type: string
          enum:
          - before
          - after
        required: false
      - name: Idempotency-Key
        in: header
        description: Any unique text. Sending the same request with it again returns the first one's result.
        schema:
          type: string
          pattern: ^[!-~]{1,200}$
      summary: Upload a table.
      description: 'CSV, TSV, Excel, ARFF, Parquet, JSON, JSON Lines, SPSS, Stata, SAS or FHIR Bulk Data, as it is, gzipped
        or zipped,

        as the body or as a multipart file. The answer profiles the columns and says how the file was read. A dataset never

        changes.'
      tags:
      - datasets
      operationId: uploadDataset
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              properties:
                file:
                  type: string
                  format: binary
              required:
              - file
    get:
      parameters:
      - in: query
        name: limit
        description: The most items on a page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 1000000000
        required: false
      summary: List datasets, newest first.
      tags:
      - datasets
      operationId: listDatasets
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetList'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/datasets/{dataset_id}:
    get:
      summary: Get a dataset's profile.
      tags:
      - datasets
      operationId: getDataset
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: dataset_id
      required: true
      schema:
        type: string
        minLength: 1
    delete:
      summary: Delete a dataset and its stored rows.
      description: Its unfinished jobs are cancelled. Its rule sets stay, without the values that fewer than five patients
        had.
      tags:
      - datasets
      operationId: deleteDataset
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '204':
          description: No Content
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/jobs:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JobRequest'
            examples:
              findings:
                summary: What goes with an outcome
                value:
                  dataset_id: 3f9a1c5be2d04a7c8b6e1d20
                  algorithm: apriori
                  outcome:
                    column: chd
                    value: 1
              selection:
                summary: In some patients, without some columns
                value:
                  dataset_id: 3f9a1c5be2d04a7c8b6e1d20
                  algorithm: apriori
                  outcome:
                    column: chd
                    value: 1
                  where:
                  - column: age
                    op: '>='
                    value: 55
                  exclude:
                  - site
              follow-up:
                summary: With follow-up time and a competing event
                value:
                  dataset_id: 3f9a1c5be2d04a7c8b6e1d20
                  algorithm: apriori
                  outcome:
                    column: chd
                    value: 1
                    time: followup_years
                    horizon: 5
                    competing:
                      column: died
                      value: 1
              beyond-the-score:
                summary: What the Framingham score misses, by sex
                value:
                  dataset_id: 3f9a1c5be2d04a7c8b6e1d20
                  algorithm: apriori
                  outcome:
                    column: chd
                    value: 1
                  adjust_for:
                  - framingham_risk
                  by: sex
              holdout:
                summary: Tested on held-out patients
                value:
                  dataset_id: 3f9a1c5be2d04a7c8b6e1d20
                  algorithm: apriori
                  outcome:
                    column: chd
                    value: 1
                  holdout: 0.5
              retest:
                summary: An earlier job's findings, tested on this dataset
                value:
                  dataset_id: 3f9a1c5be2d04a7c8b6e1d20
                  algorithm: given
                  from_ruleset: 8c1d7e02b6f34a59d0e4c7ab
              given:
                summary: Rules of your own
                value:
                  dataset_id: 3f9a1c5be2d04a7c8b6e1d20
                  algorithm: given
                  outcome:
                    column: chd
                    value: 1
                  rules:
                  - antecedent:
                    - column: age
                      op: '>='
                      value: 55
              tree:
                summary: A decision tree
                value:
                  dataset_id: 3f9a1c5be2d04a7c8b6e1d20
                  algorithm: c45
                  outcome:
                    column: chd
                    value: 1
                  min_leaf: 25
              baskets:
                summary: What occurs together, with no outcome
                value:
                  dataset_id: 3f9a1c5be2d04a7c8b6e1d20
                  algorithm: apriori
                  min_support: 0.05
                  max_conditions: 2
      summary: Submit a mining job.
      description: 'The job is checked against its dataset here, so a wrong column or threshold is refused at once. The examples

        show the usual jobs, and the schema describes every option, the common ones first.'
      tags:
      - jobs
      operationId: submitJob
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      parameters:
      - name: Idempotency-Key
        in: header
        description: Any unique text. Sending the same request with it again returns the first one's result.
        schema:
          type: string
          pattern: ^[!-~]{1,200}$
    get:
      parameters:
      - in: query
        name: limit
        description: The most items on a page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 1000000000
        required: false
      - in: query
        name: state
        description: Only jobs in this state.
        schema:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
        required: false
      summary: List jobs, newest first.
      tags:
      - jobs
      operationId: listJobs
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobList'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/jobs/{job_id}:
    get:
      parameters:
      - in: query
        name: wait
        description: Seconds to wait for the job to end.
        schema:
          type: number
          default: 0.0
          minimum: 0.0
          maximum: 5.0
        required: false
      summary: Get a job's state and progress.
      tags:
      - jobs
      operationId: getJob
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: job_id
      required: true
      schema:
        type: string
        minLength: 1
    delete:
      summary: Delete a job, cancelling it if it has not ended. Its rule set stays.
      tags:
      - jobs
      operationId: deleteJob
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '204':
          description: No Content
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/jobs/{job_id}/cancel:
    post:
      summary: Cancel a job that has not ended.
      tags:
      - jobs
      operationId: cancelJob
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: job_id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/rulesets:
    get:
      parameters:
      - in: query
        name: limit
        description: The most items on a page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 1000000000
        required: false
      summary: List rule sets, newest first.
      tags:
      - rulesets
      operationId: listRulesets
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RuleSetList'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/rulesets/{ruleset_id}:
    get:
      parameters:
      - in: query
        name: words
        description: 'Adds `words`: columns and rules as a clinician says them.'
        schema:
          type: boolean
          default: false
        required: false
      summary: Get a rule set's provenance, funnel and risk model.
      tags:
      - rulesets
      operationId: getRuleset
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      - ehr
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RuleSet'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: ruleset_id
      required: true
      schema:
        type: string
        minLength: 1
    delete:
      summary: Delete a rule set, unless a publication holds it.
      tags:
      - rulesets
      operationId: deleteRuleset
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '204':
          description: No Content
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/rulesets/{ruleset_id}/rules:
    get:
      parameters:
      - in: query
        name: stage
        description: That stage or a later one. `shortlist` gives the findings.
        schema:
          type: string
          enum:
          - tested
          - significant
          - productive
          - shortlist
        required: false
      - in: query
        name: format
        description: A workbook also has the findings on a sheet of their own, and takes 25,000 rules.
        schema:
          type: string
          default: json
          enum:
          - json
          - csv
          - parquet
          - xlsx
        required: false
      - in: query
        name: sort
        description: A measure; `-lift` puts the highest first. By default findings by rank, then by stage and p-value.
        schema:
          type: string
        required: false
      - in: query
        name: column
        description: Only rules with a condition on each of these columns.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: bounds
        description: 'Inclusive bounds on any figure of a rule. Each is a parameter of its own: `{"min_lift": 2, "max_p_adjusted":
          0.01}` here is sent as `min_lift=2&max_p_adjusted=0.01`. A name is `min_` or `max_` and then one of: support, confidence,
          coverage, prevalence, recall, rule_specificity, accuracy, lift, conditional_leverage, added_value, relative_risk,
          odds_ratio, conviction, leverage, diagnostic_specificity, causal_confidence, boost, certainty, chi_squared, collective_strength,
          confirmed_confidence, cosine, count, counterexample, doc, fishers_exact_test, gini, growth_rate, growth_rate_improvement,
          hyper_confidence, hyper_lift, imbalance, implication_index, importance, improvement, j_measure, jaccard, kappa,
          kulczynski, lambda, laplace, least_contradiction, lerman, maxconfidence, mutual_information, phi, ralambondrainy,
          rld, rule_power_factor, sebag, std_lift, varying_liaison, yule_q, yule_y, conditions, patients, p_value, log10_p,
          p_adjusted, list_position, quality, holdout_confidence, holdout_odds_ratio, mean_risk, odds_ratio_given_score, hazard_ratio_given_score,
          unknown_patients, finding_rank, independent_effect, rate_in_new_patients, stability, effect, risk_at_horizon, p_heterogeneity.'
        style: form
        explode: true
        schema:
          type: object
          properties:
            min_support:
              type: number
            max_support:
              type: number
            min_confidence:
              type: number
            max_confidence:
              type: number
            min_coverage:
              type: number
            max_coverage:
              type: number
            min_prevalence:
              type: number
            max_prevalence:
              type: number
            min_recall:
              type: number
            max_recall:
              type: number
            min_rule_specificity:
              type: number
            max_rule_specificity:
              type: number
            min_accuracy:
              type: number
            max_accuracy:
              type: number
            min_lift:
              type: number
            max_lift:
              type: number
            min_conditional_leverage:
              type: number
            max_conditional_leverage:
              type: number
            min_added_value:
              type: number
            max_added_value:
              type: number
            min_relative_risk:
              type: number
            max_relative_risk:
              type: number
            min_odds_ratio:
              type: number
            max_odds_ratio:
              type: number
            min_conviction:
              type: number
            max_conviction:
              type: number
            min_leverage:
              type: number
            max_leverage:
              type: number
            min_diagnostic_specificity:
              type: number
            max_diagnostic_specificity:
              type: number
            min_causal_confidence:
              type: number
            max_causal_confidence:
              type: number
            min_boost:
              type: number
            max_boost:
              type: number
            min_certainty:
              type: number
            max_certainty:
              type: number
            min_chi_squared:
              type: number
            max_chi_squared:
              type: number
            min_collective_strength:
              type: number
            max_collective_strength:
              type: number
            min_confirmed_confidence:
              type: number
            max_confirmed_confidence:
              type: number
            min_cosine:
              type: number
            max_cosine:
              type: number
            min_count:
              type: number
            max_count:
              type: number
            min_counterexample:
              type: number
            max_counterexample:
              type: number
            min_doc:
              type: number
            max_doc:
              type: number
            min_fishers_exact_test:
              type: number
            max_fishers_exact_test:
              type: number
            min_gini:
              type: number
            max_gini:
              type: number
            min_growth_rate:
              type: number
            max_growth_rate:
              type: number
            min_growth_rate_improvement:
              type: number
            max_growth_rate_improvement:
              type: number
            min_hyper_confidence:
              type: number
            max_hyper_confidence:
              type: number
            min_hyper_lift:
              type: number
            max_hyper_lift:
              type: number
            min_imbalance:
              type: number
            max_imbalance:
              type: number
            min_implication_index:
              type: number
            max_implication_index:
              type: number
            min_importance:
              type: number
            max_importance:
              type: number
            min_improvement:
              type: number
            max_improvement:
              type: number
            min_j_measure:
              type: number
            max_j_measure:
              type: number
            min_jaccard:
              type: number
            max_jaccard:
              type: number
            min_kappa:
              type: number
            max_kappa:
              type: number
            min_kulczynski:
              type: number
            max_kulczynski:
              type: number
            min_lambda:
              type: number
            max_lambda:
              type: number
            min_laplace:
              type: number
            max_laplace:
              type: number
            min_least_contradiction:
              type: number
            max_least_contradiction:
              type: number
            min_lerman:
              type: number
            max_lerman:
              type: number
            min_maxconfidence:
              type: number
            max_maxconfidence:
              type: number
            min_mutual_information:
              type: number
            max_mutual_information:
              type: number
            min_phi:
              type: number
            max_phi:
              type: number
            min_ralambondrainy:
              type: number
            max_ralambondrainy:
              type: number
            min_rld:
              type: number
            max_rld:
              type: number
            min_rule_power_factor:
              type: number
            max_rule_power_factor:
              type: number
            min_sebag:
              type: number
            max_sebag:
              type: number
            min_std_lift:
              type: number
            max_std_lift:
              type: number
            min_varying_liaison:
              type: number
            max_varying_liaison:
              type: number
            min_yule_q:
              type: number
            max_yule_q:
              type: number
            min_yule_y:
              type: number
            max_yule_y:
              type: number
            min_conditions:
              type: number
            max_conditions:
              type: number
            min_patients:
              type: number
            max_patients:
              type: number
            min_p_value:
              type: number
            max_p_value:
              type: number
            min_log10_p:
              type: number
            max_log10_p:
              type: number
            min_p_adjusted:
              type: number
            max_p_adjusted:
              type: number
            min_list_position:
              type: number
            max_list_position:
              type: number
            min_quality:
              type: number
            max_quality:
              type: number
            min_holdout_confidence:
              type: number
            max_holdout_confidence:
              type: number
            min_holdout_odds_ratio:
              type: number
            max_holdout_odds_ratio:
              type: number
            min_mean_risk:
              type: number
            max_mean_risk:
              type: number
            min_odds_ratio_given_score:
              type: number
            max_odds_ratio_given_score:
              type: number
            min_hazard_ratio_given_score:
              type: number
            max_hazard_ratio_given_score:
              type: number
            min_unknown_patients:
              type: number
            max_unknown_patients:
              type: number
            min_finding_rank:
              type: number
            max_finding_rank:
              type: number
            min_independent_effect:
              type: number
            max_independent_effect:
              type: number
            min_rate_in_new_patients:
              type: number
            max_rate_in_new_patients:
              type: number
            min_stability:
              type: number
            max_stability:
              type: number
            min_effect:
              type: number
            max_effect:
              type: number
            min_risk_at_horizon:
              type: number
            max_risk_at_horizon:
              type: number
            min_p_heterogeneity:
              type: number
            max_p_heterogeneity:
              type: number
          additionalProperties: false
        example: {}
      - in: query
        name: words
        description: 'Adds `words`: columns and rules as a clinician says them.'
        schema:
          type: boolean
          default: false
        required: false
      - in: query
        name: limit
        description: 100 for JSON. A file has all chosen rules.
        schema:
          type: integer
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 1000000000
        required: false
      - in: query
        name: outcome
        description: Only rules that predict this value.
        schema:
          type: string
        required: false
      - in: query
        name: kept_by_measure_tree
        description: Only rules that the measure tree keeps, or only the others.
        schema:
          type: boolean
        required: false
      - in: query
        name: pareto
        description: Only rules that no other of their class beats on all these measures, as in `confidence,recall`.
        schema:
          type: string
          pattern: ^-?\w+(,-?\w+){1,7}$
        required: false
      summary: List or export rules, best first.
      description: '`stage=shortlist` gives the findings. Infinity sorts and filters as infinity; an undefined value sorts
        last and

        passes no filter.'
      tags:
      - rulesets
      operationId: listRules
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      - ehr
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RuleList'
            text/csv:
              schema:
                type: string
                format: binary
            application/vnd.apache.parquet:
              schema:
                type: string
                format: binary
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
              schema:
                type: string
                format: binary
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: ruleset_id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/rulesets/{ruleset_id}/explanations:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/GivenRule'
            example:
              antecedent:
              - column: age
                op: '>='
                value: 55
      summary: Ask why a rule is not on the shortlist.
      description: The answer has its counts, the stage where it fell, the reason, and the rule that stands for it.
      tags:
      - rulesets
      operationId: explainRule
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Explanation'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: ruleset_id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/rulesets/{ruleset_id}/tree:
    get:
      parameters:
      - in: query
        name: format
        description: '`dot` is for Graphviz.'
        schema:
          type: string
          default: json
          enum:
          - json
          - text
          - dot
        required: false
      summary: Get the tree of a `c45` job, as JSON, text or Graphviz.
      tags:
      - rulesets
      operationId: getTree
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tree'
            text/plain:
              schema:
                type: string
                format: binary
            text/vnd.graphviz:
              schema:
                type: string
                format: binary
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: ruleset_id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/rulesets/{ruleset_id}/measure-tree:
    get:
      parameters:
      - in: query
        name: format
        description: '`dot` is for Graphviz.'
        schema:
          type: string
          default: json
          enum:
          - json
          - text
          - dot
        required: false
      summary: Get the tree over the rules' coded measures.
      tags:
      - rulesets
      operationId: getMeasureTree
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tree'
            text/plain:
              schema:
                type: string
                format: binary
            text/vnd.graphviz:
              schema:
                type: string
                format: binary
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: ruleset_id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/rulesets/{ruleset_id}/itemsets:
    get:
      parameters:
      - in: query
        name: limit
        description: The most items on a page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 1000000000
        required: false
      - in: query
        name: kind
        description: Which item sets to list.
        schema:
          type: string
          default: frequent
          enum:
          - frequent
          - closed
          - maximal
        required: false
      summary: List the frequent, closed or maximal item sets of an `apriori` job without an outcome, the commonest first.
      tags:
      - rulesets
      operationId: listItemsets
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ItemSetList'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: ruleset_id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/rulesets/{ruleset_id}/overview:
    get:
      summary: Get the baseline characteristics by outcome, and the calibration of the score and of the points.
      description: 'A job with `"review": false` has none, and nor has a rule set of format 1.'
      tags:
      - rulesets
      operationId: getOverview
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Overview'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: ruleset_id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/rulesets/{ruleset_id}/report:
    get:
      summary: Get the rule set as one HTML page that loads nothing from outside and prints well.
      tags:
      - rulesets
      operationId: getReport
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            text/html:
              schema:
                type: string
                format: binary
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: ruleset_id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/comparisons:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ComparisonRequest'
            example:
              datasets:
              - dataset_id: 3f9a1c5be2d04a7c8b6e1d20
                outcome:
                  column: chd
                  value: 1
              classifiers:
              - framingham
              - c45
              - cmar
      summary: Submit a seeded, repeated, stratified cross-validation. Follow, cancel and delete it as any job.
      tags:
      - comparisons
      operationId: submitComparison
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      parameters:
      - name: Idempotency-Key
        in: header
        description: Any unique text. Sending the same request with it again returns the first one's result.
        schema:
          type: string
          pattern: ^[!-~]{1,200}$
  /v1/comparisons/{job_id}:
    get:
      summary: Get a comparison's job, with its `result` once it has succeeded.
      tags:
      - comparisons
      operationId: getComparison
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Comparison'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: job_id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/risk-scores:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RiskRequest'
            example:
              patients:
              - sex: male
                age: 55
                sbp: 140
                treated_bp: false
                smoker: false
                diabetes: false
                total_cholesterol:
                  value: 213
                  unit: mg/dL
                hdl:
                  value: 50
                  unit: mg/dL
      summary: Score patients' cardiovascular risk.
      description: 'A patient with a missing or impossible input, outside the model''s ages, or with established cardiovascular

        disease gets `risk: null` and the reasons.'
      tags:
      - scores
      operationId: scoreRisks
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      - ehr
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RiskList'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/rule-scores:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RuleScoreRequest'
            example:
              counts:
              - n11: 20
                n10: 20
                n01: 10
                n00: 50
              family_size: 1000
      summary: Measure and test your own rules, from their counts or on a dataset.
      tags:
      - scores
      operationId: scoreGivenRules
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RuleScores'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/measures:
    get:
      summary: List the measures that every rule carries.
      tags:
      - scores
      operationId: listMeasures
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      - ehr
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MeasureList'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/risk-models:
    get:
      summary: List the risk models, with their outcomes and inputs.
      tags:
      - scores
      operationId: listRiskModels
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      - ehr
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RiskModelList'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/rulesets/{ruleset_id}/matches:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MatchRequest'
            example:
              records:
              - age: 61
                sex: male
                sbp: 152
                hdl:
                  value: 1.0
                  unit: mmol/L
      summary: Match records against a rule set.
      description: 'A missing, unseen or impossible value leaves a rule undecided; it is never read as "no". An EHR''s credentials

        reach only a published rule set, and its population then applies.'
      tags:
      - matches
      operationId: matchRecords
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      - ehr
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MatchList'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: ruleset_id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/publications/{name}/matches:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MatchRequest'
            example:
              records:
              - age: 61
                sex: male
                sbp: 152
                hdl:
                  value: 1.0
                  unit: mmol/L
      summary: Match records against a publication's current version. Only patients known to be in its population get rules.
      tags:
      - matches
      operationId: matchPublished
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      - ehr
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MatchList'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        minLength: 1
  /v1/publications/{name}:
    put:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PublicationRequest'
            example:
              ruleset_id: 7c1d9e40a3b2f6584d0e9a17
              outcome: coronary heart disease within ten years
              population:
                description: Adults of 30 to 74 without cardiovascular disease
                conditions:
                - column: age
                  op: in_range
                  value:
                  - 30
                  - 75
                - column: prior_cvd
                  op: '='
                  value: false
      summary: Publish a rule set under a name, as its next version. It becomes a CDS Hooks service of that name.
      description: A silent version is evaluated and counted but shows no card. A live version that is there stays live beside
        it.
      tags:
      - publications
      operationId: publish
      security:
      - key: []
      x-scopes:
      - admin
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Publication'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        minLength: 1
    get:
      summary: Get a publication and its history.
      tags:
      - publications
      operationId: getPublication
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Publication'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      summary: Withdraw a publication with all its versions and counts. The audit records keep who published what.
      tags:
      - publications
      operationId: withdrawPublication
      security:
      - key: []
      x-scopes:
      - admin
      responses:
        '204':
          description: No Content
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/publications/{name}/rollback:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Rollback'
            example: {}
      summary: Publish an earlier version again, as the next version. The publication stays live or silent, and a trial ends.
      tags:
      - publications
      operationId: rollBack
      security:
      - key: []
      x-scopes:
      - admin
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Publication'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        minLength: 1
  /v1/publications/{name}/mode:
    put:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Mode'
            example:
              mode: live
      summary: Turn a publication live or silent. No version is added, and its counts are kept.
      description: Where a silent version is on trial beside a live one, `live` puts it in that one's place, and `silent`
        retires it.
      tags:
      - publications
      operationId: setPublicationMode
      security:
      - key: []
      x-scopes:
      - admin
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Publication'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        minLength: 1
  /v1/publications/{name}/trial:
    delete:
      summary: Retire the silent version that runs beside the live one. Its counts are kept.
      tags:
      - publications
      operationId: endTrial
      security:
      - key: []
      x-scopes:
      - admin
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Publication'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        minLength: 1
  /v1/publications:
    get:
      parameters:
      - in: query
        name: limit
        description: The most items on a page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 1000000000
        required: false
      summary: List the newest running version of each publication.
      tags:
      - publications
      operationId: listPublications
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PublicationVersionList'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/publications/{name}/usage:
    get:
      parameters:
      - in: query
        name: since
        description: The first day, in UTC. By default, the first that is kept.
        schema:
          type: string
          format: date
        required: false
      - in: query
        name: until
        description: The last day. By default, today.
        schema:
          type: string
          format: date
        required: false
      - in: query
        name: by
        description: The length of a period.
        schema:
          type: string
          default: day
          enum:
          - day
          - week
          - month
        required: false
      summary: Count what came of the CDS Hooks calls to a publication, or to `framingham-risk`.
      description: Feedback counts under the day and the version of its card. Another process's counts arrive within a second
        or two.
      tags:
      - usage
      operationId: getUsage
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Usage'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        minLength: 1
  /v1/unread-codes:
    get:
      parameters:
      - in: query
        name: limit
        description: The most items on a page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 1000000000
        required: false
      summary: List the codes of conditions, procedures and medicines that could not be read, the commonest first.
      tags:
      - usage
      operationId: listUnreadCodes
      security:
      - key: []
      x-scopes:
      - admin
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UnreadCodeList'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      summary: Start the count of unread codes afresh, as after adding codes to the terminology.
      tags:
      - usage
      operationId: clearUnreadCodes
      security:
      - key: []
      x-scopes:
      - admin
      responses:
        '204':
          description: No Content
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /cds-services:
    get:
      summary: 'List the services: `framingham-risk`, and one for each publication.'
      tags:
      - cds-hooks
      operationId: discoverServices
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      - ehr
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Discovery'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /cds-services/{service_id}:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/HookCall'
            example:
              hook: patient-view
              hookInstance: 6f1c1f0e-5d0a-4c56-9a57-0c8f5f3f2a11
              context:
                userId: Practitioner/7
                patientId: '42'
              prefetch:
                patient: null
                bloodPressure: null
                cholesterol: null
                hdl: null
                bmi: null
                weight: null
                height: null
                smoking: null
                conditions: null
                procedures: null
                medicationRequests: null
                medicationStatements: null
      summary: Answer `patient-view` with at most one card.
      description: 'What the prefetch lacks is fetched from `fhirServer`, if that is configured for the caller. The answer
        is 412

        only when something needed cannot be had.'
      tags:
      - cds-hooks
      operationId: callService
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      - ehr
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Cards'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: service_id
      required: true
      schema:
        type: string
        minLength: 1
  /cds-services/{service_id}/feedback:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Feedback'
            example:
              feedback:
              - card: 0b6c2f3e-8f7a-4d52-b1c4-5e9d7a3c6f10
                outcome: overridden
                outcomeTimestamp: '2026-03-01T09:30:00Z'
      summary: Record that cards were accepted or overridden. Of a reason, only one of the card's own codes is counted.
      tags:
      - cds-hooks
      operationId: sendFeedback
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      - ehr
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: service_id
      required: true
      schema:
        type: string
        minLength: 1
  /fhir/RiskAssessment/$predict:
    post:
      parameters:
      - in: query
        name: as_of
        description: Score as at the end of this day, ignoring later data. Today by default.
        schema:
          type: string
          format: date
        required: false
      - in: query
        name: model
        description: By default, the first that the data allow.
        schema:
          type: string
          enum:
          - dagostino2008_lipid
          - dagostino2008_bmi
          - wilson1998_tc
          - wilson1998_ldl
          - anderson1991_chd
          - anderson1991_cvd
          - anderson1991_mi
          - anderson1991_stroke
          - anderson1991_chd_death
          - anderson1991_cvd_death
          - anderson1991_profile
          - atp3_hard_chd
          - pce2013
        required: false
      summary: Turn a patient's Bundle into a RiskAssessment.
      description: '`probabilityDecimal` is a percentage. Where part of the chart is unread or missing, `probabilityRange`
        takes its

        place, and its `low` is the least that the risk can be. `basis` lists the values used with their dates, and `note`

        every assumption and conflict. Where there is no score there is no `prediction`, and `note` says why.'
      tags:
      - fhir
      operationId: predictRisk
      security:
      - key: []
      x-scopes:
      - admin
      - analyst
      - ehr
      responses:
        '200':
          description: OK
          content:
            application/fhir+json:
              schema:
                type: object
                description: A RiskAssessment.
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/fhir+json:
              schema:
                type: object
                description: An OperationOutcome.
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/fhir+json:
              schema:
                type: object
                description: An OperationOutcome.
      requestBody:
        required: true
        content:
          application/fhir+json:
            schema:
              type: object
              description: A Bundle with one Patient and their resources, or Parameters holding one.
              title: FhirBundle
          application/json:
            schema:
              type: object
              description: A Bundle with one Patient and their resources, or Parameters holding one.
  /fhir/metadata:
    get:
      summary: Describe the FHIR endpoint as an R4 CapabilityStatement. It needs no key.
      tags:
      - fhir-metadata
      operationId: getCapabilities
      security: []
      x-scopes: []
      responses:
        '200':
          description: OK
          content:
            application/fhir+json:
              schema:
                type: object
                description: A CapabilityStatement.
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/fhir+json:
              schema:
                type: object
                description: An OperationOutcome.
  /v1/keys:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeyRequest'
            example:
              name: ward EHR
              scope: ehr
      summary: Make a key for your tenant. It is shown only in this answer.
      tags:
      - access
      operationId: createKey
      security:
      - key: []
      x-scopes:
      - admin
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Key'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    get:
      parameters:
      - in: query
        name: limit
        description: The most items on a page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 1000000000
        required: false
      summary: List your tenant's keys.
      tags:
      - access
      operationId: listKeys
      security:
      - key: []
      x-scopes:
      - admin
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeyList'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/keys/{key_id}:
    delete:
      summary: Revoke a key. Every replica refuses it within a second.
      tags:
      - access
      operationId: revokeKey
      security:
      - key: []
      x-scopes:
      - admin
      responses:
        '204':
          description: No Content
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    parameters:
    - in: path
      name: key_id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/audit:
    get:
      parameters:
      - in: query
        name: limit
        description: The most items on a page.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 1000000000
        required: false
      summary: List calls about single patients and changes to publications, newest first.
      tags:
      - access
      operationId: listAuditRecords
      security:
      - key: []
      x-scopes:
      - admin
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditRecordList'
        '422':
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /healthz:
    get:
      summary: Say that the process is alive.
      tags:
      - operations
      operationId: checkHealth
      security: []
      x-scopes: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /readyz:
    get:
      summary: Say that the database takes changes and the storage answers; 503 otherwise.
      description: 'The broker is not needed: a job accepted while it is down runs when it is back.'
      tags:
      - operations
      operationId: checkReadiness
      security: []
      x-scopes: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /metrics:
    get:
      summary: Get Prometheus metrics. They name no tenant.
      tags:
      - operations
      operationId: getMetrics
      security:
      - key: []
      x-scopes:
      - admin
      - metrics
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema:
                type: string
                format: binary
        default:
          description: A problem. `detail` names the cause and the remedy.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
tags:
- name: datasets
  description: Tables of patients, a row each.
- name: jobs
  description: Mining runs on workers. A job that was accepted always ends, exactly once.
- name: rulesets
  description: What jobs found. A rule set never changes.
- name: comparisons
  description: Do the rules predict better than the score? A comparison is a job, a task a fold.
- name: scores
  description: Answers that need no job.
- name: matches
  description: Which rules fit a patient. These calls never wait for the mining queue.
- name: publications
  description: The rule sets that EHRs see, and for whom.
- name: usage
  description: Counts of EHRs' calls, which hold no patient.
- name: cds-hooks
  description: CDS Hooks 2.0. A client's signed token may stand in for a key.
- name: fhir
  description: FHIR R4. Errors are OperationOutcomes.
- name: fhir-metadata
  description: What the FHIR endpoint can do.
- name: access
  description: The tenant's keys, and the record of calls about patients.
- name: operations
  description: For probes and monitoring.
openapi: 3.1.0
components:
  schemas:
    Column:
      type: object
      properties:
        name:
          type: string
        type:
          type: string
          enum:
          - numeric
          - categorical
          - items
        missing:
          type: integer
          description: Rows without a value.
        missing_share:
          type: number
        role:
          type: string
          enum:
          - predictor
          - identifier
          - text
          - date
          - constant
          - empty
          description: Only a `predictor` is mined by default.
        distinct:
          type:
          - integer
          - 'null'
          description: Counted for categories, and for numbers that take at most two values.
        levels:
          type:
          - array
          - 'null'
          description: In order. Shown for up to 50.
          items:
            type:
            - string
            - number
            - boolean
        min:
          type:
          - number
          - 'null'
        max:
          type:
          - number
          - 'null'
        label:
          type: string
          description: The variable label of an SPSS, Stata or SAS file.
        unit:
          type: string
          description: The unit that the file states under the header or in the cells.
        ordered:
          type: boolean
          description: Present if the levels run from low to high. Rules cut them at thresholds.
      required:
      - distinct
      - levels
      - max
      - min
      - missing
      - missing_share
      - name
      - role
      - type
      additionalProperties: false
    Notice:
      type: object
      properties:
        code:
          type: string
        message:
          type: string
        column:
          type:
          - string
          - 'null'
      required:
      - code
      - column
      - message
      additionalProperties: false
    Dataset:
      type: object
      properties:
        id:
          type: string
        name:
          type:
          - string
          - 'null'
        created_at:
          type: string
          format: date-time
        rows:
          type: integer
        columns:
          type: array
          items:
            $ref: '#/components/schemas/Column'
        concepts:
          type: object
          description: The clinical concepts recognised, in the form that a job's `concepts` takes.
          additionalProperties: true
        reading:
          type: object
          description: How the file was read. Each choice has a query parameter of the same name.
          additionalProperties: true
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
      required:
      - columns
      - concepts
      - created_at
      - id
      - name
      - reading
      - rows
      - warnings
      additionalProperties: false
    FieldError:
      type: object
      properties:
        field:
          type: string
        message:
          type: string
      required:
      - field
      - message
      additionalProperties: false
    Problem:
      type: object
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
        code:
          type: string
          description: 'Stable, for programs: `invalid-input`, `over-budget`, `not-found`, `rate-limited` and so on.'
        detail:
          type: string
          description: The cause and the remedy.
        errors:
          type: array
          items:
            $ref: '#/components/schemas/FieldError'
      required:
      - code
      - detail
      - errors
      - status
      - title
      - type
      additionalProperties: false
      description: An error, after RFC 9457.
    DatasetList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Dataset'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    Event:
      type: object
      properties:
        column:
          type: string
          description: The column that records the event.
        op:
          type: string
          default: '='
          enum:
          - '='
          - '!='
          - in
          - <
          - <=
          - '>'
          - '>='
          - in_range
          - contains
          description: How its cells are set against `value`.
        value:
          type:
          - string
          - number
          - boolean
          - array
          items:
            type:
            - string
            - number
            - boolean
          description: What marks the event. A list for `in`.
      required:
      - column
      - value
      additionalProperties: false
    Outcome:
      type: object
      properties:
        column:
          type: string
          description: Required, unless the outcome is `any`.
        op:
          type: string
          default: '='
          enum:
          - '='
          - '!='
          - in
          - <
          - <=
          - '>'
          - '>='
          - in_range
          - contains
          description: Makes the outcome a condition, such as `num > 0`.
        value:
          default: null
          type:
          - string
          - number
          - boolean
          - array
          - 'null'
          items:
            type:
            - string
            - number
            - boolean
          description: This value against the rest. Without it, rules for every class.
        any:
          type: array
          minItems: 1
          maxItems: 20
          description: 'A composite, in place of `column`: the event is that any of these holds.'
          items:
            $ref: '#/components/schemas/Event'
        time:
          default: null
          description: The column with the time to the event, or else to the end of follow-up. With `any`, it may be a list
            with a column for each condition.
          anyOf:
          - type: string
          - type: array
            items:
              type: string
          - type: 'null'
        horizon:
          type:
          - number
          - 'null'
          default: null
          minimum: 0.0
          description: The time at which risks are given, in the unit of `time`. By default, the median follow-up or, if earlier,
            the time that a tenth of patients reach, rounded down.
          exclusiveMinimum: 0
        unit:
          type:
          - string
          - 'null'
          default: null
          enum:
          - hours
          - days
          - weeks
          - months
          - years
          - null
          description: Of `time`, for reports and cards. By default, any that its name states.
        competing:
          default: null
          description: 'With `time`: an event that rules this one out, such as death.'
          anyOf:
          - $ref: '#/components/schemas/Event'
          - type: 'null'
      additionalProperties: false
    CellCondition:
      type: object
      properties:
        column:
          type: string
          description: The column's name.
        op:
          type: string
          enum:
          - '='
          - '!='
          - in
          - <
          - <=
          - '>'
          - '>='
          - in_range
          - contains
          - exists
          description: How its cells are set against `value`.
        value:
          type:
          - string
          - number
          - boolean
          - array
          items:
            type:
            - string
            - number
            - boolean
          description: A list for `in`; `[low, high)` for `in_range`; an item for `contains`.
      required:
      - column
      - op
      additionalProperties: false
    Condition:
      type: object
      properties:
        column:
          type: string
          description: The column's name.
        op:
          type: string
          enum:
          - '='
          - '!='
          - in
          - <
          - <=
          - '>'
          - '>='
          - in_range
          - contains
          - exists
          - any
          - none
          description: '`any` and `none` stand only in a consequent.'
        value:
          type:
          - string
          - number
          - boolean
          - array
          items:
            type:
            - string
            - number
            - boolean
          description: A list for `in`; `[low, high)` for `in_range`; an item for `contains`.
        where:
          type: array
          maxItems: 100
          description: 'For `exists`, in place of `value`: what one row of the linked table named by `column` must meet. For
            `any` and `none`: the parts of a composite outcome.'
          items:
            $ref: '#/components/schemas/CellCondition'
      required:
      - column
      - op
      additionalProperties: false
    MeasureTreeOptions:
      type: object
      properties:
        measures:
          type: array
          minItems: 1
          maxItems: 65
          description: Those that the tree may split on.
          items:
            type: string
            enum:
            - support
            - confidence
            - coverage
            - prevalence
            - rhs_support
            - recall
            - sensitivity
            - rule_specificity
            - accuracy
            - causal_support
            - casual_support
            - lift
            - conditional_leverage
            - added_value
            - centered_confidence
            - relative_risk
            - odds_ratio
            - conviction
            - leverage
            - wracc
            - diagnostic_specificity
            - causal_confidence
            - casual_confidence
            - boost
            - lic
            - certainty
            - chi_squared
            - chi_square
            - collective_strength
            - confirmed_confidence
            - cosine
            - count
            - counterexample
            - doc
            - risk_difference
            - fishers_exact_test
            - gini
            - growth_rate
            - positive_likelihood_ratio
            - growth_rate_improvement
            - hyper_confidence
            - hyper_lift
            - imbalance
            - implication_index
            - importance
            - improvement
            - j_measure
            - jaccard
            - kappa
            - kulczynski
            - lambda
            - laplace
            - least_contradiction
            - lerman
            - maxconfidence
            - mutual_information
            - phi
            - ralambondrainy
            - rld
            - rule_power_factor
            - sebag
            - std_lift
            - varying_liaison
            - yule_q
            - yule_y
        levels:
          type: integer
          default: 3
          minimum: 2
          maximum: 10
          description: Equal-frequency levels a measure.
        label:
          type:
          - string
          - 'null'
          default: null
          enum:
          - significant
          - risk_band
          - class
          - null
          description: What the tree predicts. By default `significant`, or `class` where rules have no significance.
        keep:
          default: null
          type:
          - string
          - number
          - boolean
          - 'null'
          description: The label of the leaves whose rules are kept. By default true, `high`, or each rule's own class.
      additionalProperties: false
    SideConstraint:
      type: object
      properties:
        only:
          type: array
          description: Nothing else may stand on this side.
          items:
            type: string
        never:
          type: array
          description: None of these may stand on this side.
          items:
            type: string
        must:
          type: array
          description: Each of these must stand on this side.
          items:
            type: string
      additionalProperties: false
      description: Each entry is an item, a column, or a category written as `column = value`. An item covers those below
        it.
    Constraints:
      type: object
      properties:
        antecedent:
          description: For a rule's left side.
          $ref: '#/components/schemas/SideConstraint'
        consequent:
          description: For its right side.
          $ref: '#/components/schemas/SideConstraint'
      additionalProperties: false
    Link:
      type: object
      properties:
        name:
          type: string
          pattern: ^\w{1,64}$
          description: Its columns become `name.column`.
        dataset_id:
          type:
          - string
          - 'null'
          default: null
          description: In the library, pass the frame in `linked` instead.
        key:
          type: string
          description: Its column that matches `parent_key`.
        parent:
          type:
          - string
          - 'null'
          default: null
          description: An earlier link's name. By default, the patients.
        parent_key:
          type:
          - string
          - 'null'
          default: null
          description: By default, the same name as `key`.
      required:
      - key
      - name
      additionalProperties: false
    GivenRule:
      type: object
      properties:
        antecedent:
          type: array
          minItems: 1
          maxItems: 100
          description: The conditions, all of which a patient must meet.
          items:
            $ref: '#/components/schemas/Condition'
        consequent:
          type: array
          minItems: 1
          maxItems: 100
          description: May be left out where the job's `outcome` has a `value`.
          items:
            $ref: '#/components/schemas/Condition'
      required:
      - antecedent
      additionalProperties: false
    JobRequest:
      type: object
      properties:
        dataset_id:
          type: string
          pattern: ^[0-9a-z]{1,64}$
          description: The `id` of an uploaded table.
        algorithm:
          type: string
          enum:
          - apriori
          - c45
          - subgroups
          - emerging
          - cn2
          - aq
          - given
          description: How rules are found. `apriori` suits most questions, and `given` tests rules that you have.
        outcome:
          default: null
          description: Without it, `apriori` finds rules with any consequent.
          anyOf:
          - $ref: '#/components/schemas/Outcome'
          - type: 'null'
        where:
          type: array
          maxItems: 100
          description: Use only the rows that meet all of these.
          items:
            $ref: '#/components/schemas/Condition'
        exclude:
          type: array
          description: Columns not to mine, or patterns such as `TIME*`.
          items:
            type: string
        include:
          default: null
          description: The columns to mine. One that is named is mined even if it is left out or set aside by default; a pattern
            adds the others, as in `["*", "time"]`.
          anyOf:
          - const: all
          - type: array
            items:
              type: string
          - type: 'null'
        adjust_for:
          type: array
          maxItems: 30
          description: Search and test given these columns, numbers as smooth curves. `framingham_risk` is each patient's
            score, here and in `where`.
          items:
            type: string
        by:
          type:
          - string
          - 'null'
          default: null
          description: Also estimate each finding in each level of this column.
        holdout:
          type: number
          minimum: 0.0
          maximum: 0.9
          description: The share of rows kept back to test on. 0.5 for `c45`, `cn2` and `aq`, otherwise 0.
        categorical:
          type: array
          description: Numeric columns that hold codes.
          items:
            type: string
        one_row_per:
          type:
          - string
          - 'null'
          default: null
          description: Use only the first row for each value of this column.
        distinct_patients:
          type: boolean
          default: false
          description: Each row is another patient, though a column seems to say not.
        concepts:
          type: object
          description: Concept to column name, or to an object with `column` and either `unit` or the values that mean `male`
            and `female`, `yes` and `no`, or `black` and `other`. null turns a recognised concept off. For the risk alone,
            `value` states a constant for all patients, and `from` lists the concepts from which to work one out.
          additionalProperties: {}
        cuts:
          type: object
          description: Column to thresholds, in place of clinical cuts or quartiles.
          additionalProperties:
            type: array
            minItems: 1
            maxItems: 100
            items:
              type: number
        binning:
          type: string
          enum:
          - thresholds
          - intervals
          description: '`>=` and `<` at each cut, or disjoint ranges between them, the default for `cba`, `cmar` and `icaep`.'
        hierarchy:
          type: object
          description: Item to the broader item above it, for baskets.
          additionalProperties:
            type: string
        missing:
          type: string
          enum:
          - keep
          - absent
          - drop
          - mean_mode
          - regression
          - em
          - multiple
          description: What the search does about gaps; `keep` by default. `counts` and the risk always use observed values.
            With `absent`, a gap means no, so that its patient counts among the others.
        imputations:
          type: integer
          default: 10
          minimum: 2
          maximum: 100
          description: Completed tables for `multiple`.
        select_features:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 1000000
          description: Mine only this many columns, by information gain.
        min_support:
          type:
          - number
          - 'null'
          default: null
          minimum: 0.0
          maximum: 1.0
          description: The least share of rows that meet the conditions and have the outcome.
        min_confidence:
          type:
          - number
          - 'null'
          default: null
          minimum: 0.0
          maximum: 1.0
          description: The least outcome rate among covered rows.
        min_patients:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 1000000000
          description: The fewest rows that a rule covers. Without `min_support`, 20 or 1%, whichever is more; none for `c45`.
        max_conditions:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 100
          description: The longest antecedent. 3, or less where the table is too wide for 3; no limit for `c45`.
        seed:
          type: integer
          default: 0
          minimum: 0
          maximum: 4294967295
          description: For the holdout and all shuffles.
        correction:
          type: string
          default: holm
          enum:
          - holm
          - bh
          - permutation
          - none
          description: How p-values allow for the search.
        permutations:
          type: integer
          default: 999
          minimum: 19
          maximum: 100000
          description: Shuffles for the `permutation` correction.
        alpha:
          type: number
          default: 0.05
          minimum: 0.0
          maximum: 0.5
          exclusiveMinimum: 0
          description: A rule is significant when `p_adjusted` <= this.
        review:
          type: boolean
          default: true
          description: false stops after significance and risk.
        measure_tree:
          description: The tree that tells which measures set the good rules apart.
          $ref: '#/components/schemas/MeasureTreeOptions'
        resamples:
          type:
          - integer
          - 'null'
          default: null
          minimum: 0
          maximum: 1000
          description: Reruns of the search behind `rate_in_new_patients` and `stability`; 0 for none. 20 by default, or 10
            above 10,000 mined rows.
        negative_control:
          type: integer
          default: 0
          minimum: 0
          maximum: 1000
          description: Repeat the job on this many shuffles of the outcome.
        risk_model:
          type:
          - string
          - 'null'
          default: null
          enum:
          - dagostino2008_lipid
          - dagostino2008_bmi
          - wilson1998_tc
          - wilson1998_ldl
          - anderson1991_chd
          - anderson1991_cvd
          - anderson1991_mi
          - anderson1991_stroke
          - anderson1991_chd_death
          - anderson1991_cvd_death
          - anderson1991_profile
          - atp3_hard_chd
          - pce2013
          - null
          description: By default, the model that suits the columns.
        risk_years:
          type: number
          default: 10.0
          description: The horizon. Only the Anderson models take other than 10.
        risk_bands:
          type:
          - array
          - 'null'
          default: null
          description: The risks at which `intermediate` and `high` begin, in place of the model's own bands.
          items:
            type: number
            minimum: 0.0
            maximum: 1.0
        classifier:
          type:
          - string
          - 'null'
          default: null
          enum:
          - additive
          - cba
          - cmar
          - cpar
          - caep
          - jep
          - icaep
          - null
          description: Also build this classifier, for `/matches`.
        max_consequents:
          type: integer
          minimum: 1
          maximum: 10
          description: '`apriori` without an outcome: 1 by default.'
        constraints:
          description: '`apriori`: what may or must stand on each side.'
          $ref: '#/components/schemas/Constraints'
        thresholds:
          type: object
          description: '`apriori`: bounds on any measures, as in {"min_lift": 2}.'
          additionalProperties:
            type: number
        shortlist_from:
          type: string
          enum:
          - columns
          - rules
          description: '`apriori`: whether findings are any factors of the columns, which are then added to the rules, or
            only mined rules. `rules` where the job states a threshold or a constraint, otherwise `columns`.'
        criterion:
          type: string
          enum:
          - gain_ratio
          - information_gain
          - gini
          - distance
          - likelihood_ratio
          description: '`c45`: how to choose a split.'
        prune:
          type: boolean
          description: '`c45`: error-based pruning with subtree raising. On by default.'
        confidence_factor:
          type: number
          minimum: 0.0
          maximum: 0.5
          exclusiveMinimum: 0
          description: '`c45`: smaller prunes more. 0.25 by default.'
        min_leaf:
          type: integer
          minimum: 1
          maximum: 1000000000
          description: '`c45`: the least weight in two branches. 2 by default.'
        max_depth:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 1000000000
          description: '`c45`: the most tests on a path.'
        top_k:
          type: integer
          minimum: 1
          maximum: 10000
          description: '`subgroups`: how many. 20 by default.'
        quality:
          type: string
          enum:
          - wracc
          - binomial
          description: '`subgroups`: g (p - p0), or with the root of g.'
        direction:
          type: string
          enum:
          - up
          - down
          - both
          description: '`subgroups`: where `outcome.value` is commoner (the default), or rarer.'
        links:
          type: array
          maxItems: 10
          description: '`subgroups` and `given`: linked tables.'
          items:
            $ref: '#/components/schemas/Link'
        patterns:
          type: string
          enum:
          - emerging
          - jumping
          - strong
          description: '`emerging`: which kind.'
        min_growth:
          type: number
          minimum: 1.0
          maximum: 1000000000000.0
          description: '`emerging`: the least growth rate. 2 by default.'
        item_alpha:
          type: number
          minimum: 0.0
          maximum: 1.0
          exclusiveMinimum: 0
          description: '`emerging`: drop items whose chi-square p is above this; 0.05. 1 keeps all.'
        support_base:
          type:
          - number
          - 'null'
          minimum: 1.0
          maximum: 1000000.0
          description: '`emerging`: K in a strong pattern''s floor 1 / K^n. The mean values a column.'
        extends:
          type:
          - string
          - 'null'
          description: '`emerging`: a rule set mined on these rows before they gained columns.'
        beam_width:
          type: integer
          minimum: 1
          maximum: 100
          description: '`cn2` and `aq`: 5 by default.'
        ordered:
          type: boolean
          description: '`cn2`: a list in which the first match decides (the default), or a set that votes.'
        rule_alpha:
          type: number
          minimum: 0.0
          maximum: 1.0
          exclusiveMinimum: 0
          description: '`cn2`: learning stops when no rule reaches this p. 0.05 by default.'
        rules:
          type: array
          minItems: 0
          maxItems: 10000
          description: '`given`: the rules to test.'
          items:
            $ref: '#/components/schemas/GivenRule'
        family_size:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 1000000000000000000
          description: How many rules these were chosen from. Without it they are assumed chosen before the data were seen.
        from_ruleset:
          type:
          - string
          - 'null'
          description: '`given`, in place of `rules`: test this rule set''s findings on the dataset. Its job''s `outcome`,
            `where`, `adjust_for` and `missing` are the defaults.'
        column_map:
          type: object
          description: 'With `from_ruleset`: from a column of the first dataset to its name here, or to an object with `column`
            and either `factor` (a first value times this is in that column''s unit) or `values` (from each first value to
            those that mean the same). null says that this dataset lacks the column.'
          additionalProperties: {}
      required:
      - algorithm
      - dataset_id
      additionalProperties: false
      description: Most jobs need only the first three options, and some the next few. Those of single algorithms come last.
    JobError:
      type: object
      properties:
        code:
          type: string
        field:
          type:
          - string
          - 'null'
        detail:
          type: string
      required:
      - code
      - detail
      - field
      additionalProperties: false
    Job:
      type: object
      properties:
        id:
          type: string
        kind:
          type: string
          enum:
          - mining
          - comparison
        state:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
        progress:
          type: number
          description: From 0 to 1.
        step:
          type:
          - string
          - 'null'
          description: What a running job is doing.
        attempts:
          type: integer
          description: How often a worker has started it.
        error:
          anyOf:
          - $ref: '#/components/schemas/JobError'
          - type: 'null'
        ruleset_id:
          type:
          - string
          - 'null'
        spec:
          type: object
          description: The request with every default filled in. It can be sent again as it is.
          additionalProperties: true
        created_at:
          type: string
          format: date-time
        started_at:
          type:
          - string
          - 'null'
          format: date-time
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - attempts
      - created_at
      - error
      - finished_at
      - id
      - kind
      - progress
      - ruleset_id
      - spec
      - started_at
      - state
      - step
      additionalProperties: false
    JobList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Job'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    FollowUp:
      type: object
      properties:
        horizon:
          type: number
        median:
          type: number
          description: By the reverse Kaplan-Meier method.
        events:
          type: integer
        competing_events:
          type: integer
        censored:
          type: integer
        risk_at_horizon:
          type:
          - number
          - 'null'
          description: Of all the rows used.
      required:
      - censored
      - competing_events
      - events
      - horizon
      - median
      - risk_at_horizon
      additionalProperties: false
    Adjuster:
      type: object
      properties:
        column:
          type: string
        form:
          type: string
          description: '`curve`, `levels`, or `redundant` if it is constant or follows from those before it.'
      required:
      - column
      - form
      additionalProperties: false
    StudyOutcome:
      type: object
      properties:
        event:
          type:
          - string
          - 'null'
          description: Such as `num > 0`. null for rules on every class.
        pooled:
          type: array
          description: The values of the outcome's column that count as no event.
          items:
            type:
            - string
            - number
            - boolean
        effect_measure:
          type: string
          description: '`odds_ratio` or `hazard_ratio`.'
        follow_up:
          anyOf:
          - $ref: '#/components/schemas/FollowUp'
          - type: 'null'
        adjusted_for:
          type: array
          items:
            $ref: '#/components/schemas/Adjuster'
      required:
      - adjusted_for
      - effect_measure
      - event
      - follow_up
      - pooled
      additionalProperties: false
    SetAside:
      type: object
      properties:
        column:
          type: string
          description: 'As `include` takes it: a column, or a part of one such as `codes=death` or `dx.code=death`.'
        reason:
          type: string
      required:
      - column
      - reason
      additionalProperties: false
    Funnel:
      type: object
      properties:
        tested:
          type: integer
        significant:
          type:
          - integer
          - 'null'
        productive:
          type:
          - integer
          - 'null'
        shortlist:
          type:
          - integer
          - 'null'
      required:
      - productive
      - shortlist
      - significant
      - tested
      additionalProperties: false
      description: The rules that reached each stage; null for a stage that the job did not run.
    Bin:
      type: object
      properties:
        level:
          type: string
        min:
          type:
          - number
          - 'null'
          description: null is infinite.
        max:
          type:
          - number
          - 'null'
          description: null is infinite.
        rules:
          type: integer
      required:
      - level
      - max
      - min
      - rules
      additionalProperties: false
    ImportantMeasure:
      type: object
      properties:
        name:
          type: string
        share_of_rules:
          type:
          - number
          - 'null'
          description: The rules that meet a test of this measure on their way down the tree.
        stability:
          type:
          - number
          - 'null'
          description: The share of reruns, each on a random half of the patients, whose tree also tests this measure. null
            if `resamples` is 0. Rule sets of format 1 do not have it.
        bins:
          type: array
          items:
            $ref: '#/components/schemas/Bin'
      required:
      - bins
      - name
      - share_of_rules
      additionalProperties: false
    Scale:
      type: object
      properties:
        column:
          type: string
        low:
          type: number
        high:
          type: number
        step:
          type: number
      required:
      - column
      - high
      - low
      - step
      additionalProperties: false
      description: A value is held between `low` and `high`, and counted in steps above `low`.
    PointsTerm:
      type: object
      properties:
        text:
          type: string
        conditions:
          type: array
          description: Empty for a scale.
          items:
            $ref: '#/components/schemas/Condition'
        scale:
          anyOf:
          - $ref: '#/components/schemas/Scale'
          - type: 'null'
        points:
          type: integer
          description: For meeting the conditions, or for each step of the scale.
        if_unknown:
          type: integer
          description: The mean points of the training patients.
      required:
      - conditions
      - if_unknown
      - points
      - scale
      - text
      additionalProperties: false
    RiskAtTotal:
      type: object
      properties:
        total:
          type: integer
        risk:
          type: number
      required:
      - risk
      - total
      additionalProperties: false
    PointsTable:
      type: object
      properties:
        class:
          type:
          - string
          - number
          - boolean
        terms:
          type: array
          items:
            $ref: '#/components/schemas/PointsTerm'
        even_odds_at:
          type: number
          description: The total at which the risk is a half.
        risks:
          type: array
          description: At every fifth total.
          items:
            $ref: '#/components/schemas/RiskAtTotal'
      required:
      - class
      - even_odds_at
      - risks
      - terms
      additionalProperties: false
      description: One class against the rest. Ten points double the odds.
    Classifier:
      type: object
      properties:
        rules:
          type: integer
          description: For `additive`, its terms.
        correctly_classified:
          type: object
          description: The share of patients, on `train` and `holdout`.
          additionalProperties: true
        points:
          type: array
          description: '`additive`: a table for the event, or for each of three classes or more.'
          items:
            $ref: '#/components/schemas/PointsTable'
      required:
      - correctly_classified
      - rules
      additionalProperties: false
    Counterpart:
      type: object
      properties:
        first:
          type: string
        new:
          type: string
        by:
          type: string
          description: '`concept`, `name` or `column_map`.'
        factor:
          type: number
          description: A first value times this is in the new unit.
        values:
          type:
          - object
          - 'null'
          description: From each first value to those that mean the same.
          additionalProperties: {}
      required:
      - by
      - factor
      - first
      - new
      - values
      additionalProperties: false
    Counts:
      type: object
      properties:
        n11:
          type: integer
          minimum: 0
          maximum: 500000000
        n10:
          type: integer
          minimum: 0
          maximum: 500000000
        n01:
          type: integer
          minimum: 0
          maximum: 500000000
        n00:
          type: integer
          minimum: 0
          maximum: 500000000
      required:
      - n00
      - n01
      - n10
      - n11
      additionalProperties: false
      description: 'For a rule A => B: n11 is A and B, n10 is A without B, n01 is B without A.'
    Effect:
      type: object
      properties:
        measure:
          type: string
          description: '`odds_ratio`, or with `outcome.time` the event''s `hazard_ratio`.'
        value:
          type:
          - number
          - 'null'
          description: null where it is infinite or undefined.
        interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
      required:
      - interval
      - measure
      - value
      additionalProperties: false
      description: The rule's ratio given `adjust_for`, on the held-out rows if there are any. For productive and given rules.
    IndependentEffect:
      type: object
      properties:
        measure:
          type: string
          description: '`odds_ratio`, or with `outcome.time` the event''s `hazard_ratio`.'
        value:
          type:
          - number
          - 'null'
        interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
      required:
      - interval
      - measure
      - value
      additionalProperties: false
      description: The rule's effect given the other findings; on the held-out rows where there are any.
    Trend:
      type: object
      properties:
        step:
          type: number
          description: In the column's own unit.
        measure:
          type: string
          description: '`odds_ratio`, or with `outcome.time` the event''s `hazard_ratio`.'
        value:
          type:
          - number
          - 'null'
        interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
      required:
      - interval
      - measure
      - step
      - value
      additionalProperties: false
      description: The effect of each `step` up the column, given the other findings.
    Survival:
      type: object
      properties:
        horizon:
          type: number
          description: In the unit of `outcome.time`.
        risk:
          type:
          - number
          - 'null'
          description: Of the covered patients. null if none of them was followed so long.
        interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
        at_risk:
          type:
          - integer
          - 'null'
          description: The covered patients still followed and free of events.
        others:
          type:
          - number
          - 'null'
          description: Of the rule's other known patients.
        others_interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
      required:
      - at_risk
      - horizon
      - interval
      - others
      - others_interval
      - risk
      additionalProperties: false
      description: 'With `outcome.time`, for the same rules and rows as `effect`: the event''s risk by the horizon. It is
        Kaplan and Meier''s, or with `competing` the cumulative incidence, and is not adjusted.'
    FindingFigures:
      type: object
      properties:
        id:
          type: string
        text:
          type: string
        antecedent:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        consequent:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        counts:
          $ref: '#/components/schemas/Counts'
        rate:
          type:
          - number
          - 'null'
          description: Under the rule. With `outcome.time`, the event's risk at that job's horizon.
        others_rate:
          type:
          - number
          - 'null'
        effect:
          anyOf:
          - $ref: '#/components/schemas/Effect'
          - type: 'null'
        independent_effect:
          anyOf:
          - $ref: '#/components/schemas/IndependentEffect'
          - type: 'null'
        trend:
          description: The new `step` is the first one, in the new unit.
          anyOf:
          - $ref: '#/components/schemas/Trend'
          - type: 'null'
        survival:
          anyOf:
          - $ref: '#/components/schemas/Survival'
          - type: 'null'
      required:
      - antecedent
      - consequent
      - counts
      - effect
      - id
      - independent_effect
      - others_rate
      - rate
      - survival
      - text
      - trend
      additionalProperties: false
      description: One finding in one cohort; on its held-out rows if it had any.
    RetestedFinding:
      type: object
      properties:
        kind:
          type:
          - string
          - 'null'
          description: Of the first finding, if it had one.
        first:
          $ref: '#/components/schemas/FindingFigures'
        new:
          description: null if the finding could not be carried over.
          anyOf:
          - $ref: '#/components/schemas/FindingFigures'
          - type: 'null'
        verdict:
          type: string
          enum:
          - replicated
          - weaker
          - inconclusive
          - not-replicated
          - reversed
          - covers-nobody
          - not-testable
          description: '`replicated`; `weaker`, which holds but is clearly smaller; `inconclusive`, for too few patients;
            `not-replicated`; `reversed`; `covers-nobody`; or `not-testable`. Only the first two reach the shortlist.'
        p_adjusted:
          type:
          - number
          - 'null'
          description: One-sided, of what the first finding claimed. Corrected over the findings that were tested.
        reason:
          type: string
      required:
      - first
      - kind
      - new
      - p_adjusted
      - reason
      - verdict
      additionalProperties: false
    Replication:
      type: object
      properties:
        ruleset_id:
          type: string
        in_new_patients:
          type: boolean
          description: false if the first job's own patients were recognised among these.
        comparable_effects:
          type: boolean
          description: Whether both jobs have the same measure and adjusters.
        columns:
          type: array
          description: How the findings' columns were carried over.
          items:
            $ref: '#/components/schemas/Counterpart'
        findings:
          type: array
          items:
            $ref: '#/components/schemas/RetestedFinding'
      required:
      - columns
      - comparable_effects
      - findings
      - in_new_patients
      - ruleset_id
      additionalProperties: false
      description: 'With `from_ruleset`: each finding of that rule set, in its order.'
    NegativeControl:
      type: object
      properties:
        shuffles:
          type: integer
        shuffles_with_findings:
          type: integer
          description: Those on which any rule was significant or shortlisted, whether or not it held.
        funnels:
          type: array
          items:
            $ref: '#/components/schemas/Funnel'
      required:
      - funnels
      - shuffles
      - shuffles_with_findings
      additionalProperties: false
    RuleSetWords:
      type: object
      properties:
        row:
          type: string
          enum:
          - patient
          - basket
          description: What a row is.
        outcome:
          type:
          - string
          - 'null'
          description: The event, or else the outcome's column.
        classes:
          type: array
          description: In the order of `cohort.classes`.
          items:
            type: string
        event:
          type:
          - integer
          - 'null'
          description: The event's position among the classes.
        is_absence:
          type: boolean
          description: Whether the event is that something did not happen, as in `died = 0`.
        competing:
          type:
          - string
          - 'null'
        where:
          type:
          - string
          - 'null'
        columns:
          type: object
          description: What each adjuster, the `by` column and each concept's column holds.
          additionalProperties: true
        score:
          type: object
          description: Its `name`, with its `source`, `inputs` and `assumptions`, or with the `reason` for having none.
          additionalProperties: true
      required:
      - classes
      - columns
      - competing
      - event
      - is_absence
      - outcome
      - row
      - score
      - where
      additionalProperties: false
      description: Plain text, which a page must escape. The wording may change in any version.
    RuleSet:
      type: object
      properties:
        id:
          type: string
        job_id:
          type: string
        dataset_id:
          type: string
        dataset_name:
          type:
          - string
          - 'null'
          description: As it was when the job ran. Not in format 1.
        created_at:
          type: string
          format: date-time
        engine_version:
          type: string
        spec:
          type: object
          description: The job, with every default filled in.
          additionalProperties: true
        cohort:
          type: object
          description: '`rows`, `mined`, `held_out`, `classes` with their sizes, and `left_out`. That counts each row under
            its first reason: `by_where`, `repeated`, `incomplete`, `no_outcome`, with `outcome.time` `no_time`, and with
            `adjust_for` `no_adjuster`.'
          additionalProperties: true
        outcome:
          description: null without an outcome, and in rule sets of format 1.
          anyOf:
          - $ref: '#/components/schemas/StudyOutcome'
          - type: 'null'
        columns:
          type: array
          description: The columns that were mined.
          items:
            type: string
        set_aside:
          type: array
          description: Columns not mined because they are known only once the outcome is.
          items:
            $ref: '#/components/schemas/SetAside'
        concepts:
          type: object
          description: Each concept's column, with its unit or coding.
          additionalProperties: true
        family_size:
          type:
          - number
          - 'null'
          description: How many rules the correction counts.
        funnel:
          $ref: '#/components/schemas/Funnel'
        log10_shortlist_p:
          type:
          - number
          - 'null'
          description: 'Without an outcome: what a further rule must reach among the patients not yet covered. Null where
            the shortlist is of findings, since each kind of finding has its own threshold.'
        framingham:
          type: object
          description: 'The `model`, its `outcome`, `years` and `bands`; or `model: null` and the `reason`.'
          additionalProperties: true
        important_measures:
          type: array
          description: Those that the measure tree tests, the most used first.
          items:
            $ref: '#/components/schemas/ImportantMeasure'
        classifier:
          anyOf:
          - $ref: '#/components/schemas/Classifier'
          - type: 'null'
        streaming:
          type: object
          description: '`emerging`: what a job that extends this one checks.'
          additionalProperties: {}
        replication:
          $ref: '#/components/schemas/Replication'
        negative_control:
          anyOf:
          - $ref: '#/components/schemas/NegativeControl'
          - type: 'null'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        words:
          description: With `words=true`.
          $ref: '#/components/schemas/RuleSetWords'
      required:
      - classifier
      - cohort
      - columns
      - concepts
      - created_at
      - dataset_id
      - engine_version
      - family_size
      - framingham
      - funnel
      - id
      - important_measures
      - job_id
      - log10_shortlist_p
      - negative_control
      - outcome
      - set_aside
      - spec
      - warnings
      additionalProperties: false
    RuleSetList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/RuleSet'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    Curve:
      type: object
      properties:
        risk:
          type: array
          description: Of the event by each time; null once nobody is followed.
          items:
            type:
            - number
            - 'null'
        at_risk:
          type: array
          description: The patients still followed and free of events at each time.
          items:
            type: integer
      required:
      - at_risk
      - risk
      additionalProperties: false
    Hazards:
      type: object
      properties:
        split:
          type: number
          description: The time by which half of the events had happened.
        early:
          $ref: '#/components/schemas/Effect'
        late:
          $ref: '#/components/schemas/Effect'
        p_value:
          type:
          - number
          - 'null'
          description: That the two are the same.
        far_from_proportional:
          type: boolean
          description: Whether they differ by a factor of 1.5, at p <= 0.01.
      required:
      - early
      - far_from_proportional
      - late
      - p_value
      - split
      additionalProperties: false
    Curves:
      type: object
      properties:
        times:
          type: array
          items:
            type: number
        covered:
          $ref: '#/components/schemas/Curve'
        others:
          $ref: '#/components/schemas/Curve'
        hazards:
          $ref: '#/components/schemas/Hazards'
      required:
      - covered
      - hazards
      - others
      - times
      additionalProperties: false
      description: For findings and given rules of a job with `outcome.time`. The curves are not adjusted.
    StratumSurvival:
      type: object
      properties:
        horizon:
          type: number
        risk:
          type:
          - number
          - 'null'
        others:
          type:
          - number
          - 'null'
      required:
      - horizon
      - others
      - risk
      additionalProperties: false
    Stratum:
      type: object
      properties:
        value:
          type:
          - string
          - number
          - boolean
        counts:
          $ref: '#/components/schemas/Counts'
        effect:
          $ref: '#/components/schemas/Effect'
        survival:
          anyOf:
          - $ref: '#/components/schemas/StratumSurvival'
          - type: 'null'
      required:
      - counts
      - effect
      - survival
      - value
      additionalProperties: false
      description: A rule among the tested patients of one level, with the adjusters fitted again there.
    Strata:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Stratum'
        p_heterogeneity:
          type:
          - number
          - 'null'
          description: That the effect is the same in all levels, by a likelihood ratio test. It is not corrected. null if
            fewer than two levels have an effect.
      required:
      - items
      - p_heterogeneity
      additionalProperties: false
      description: 'With `by`: a finding or a given rule in each level.'
    Verdict:
      type: object
      properties:
        verdict:
          type: string
          description: '`replicated`; `weaker`, which holds but is clearly smaller; `inconclusive`, for too few patients;
            `not-replicated`; `reversed`; `covers-nobody`; or `not-testable`. Only the first two reach the shortlist.'
        p_adjusted:
          type:
          - number
          - 'null'
          description: One-sided, of what the first finding claimed. Corrected over the findings that were tested.
        in_new_patients:
          type: boolean
          description: false if the first job's own patients were recognised among these, so that nothing was validated.
        reason:
          type: string
      required:
      - in_new_patients
      - p_adjusted
      - reason
      - verdict
      additionalProperties: false
      description: 'With `from_ruleset`: whether the first finding holds on this dataset.'
    RateInNewPatients:
      type: object
      properties:
        value:
          type:
          - number
          - 'null'
        interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
      required:
      - interval
      - value
      additionalProperties: false
      description: The rate under the rule on the held-out rows, or else corrected by the reruns for having been picked.
    Finding:
      type: object
      properties:
        kind:
          type: string
          description: '`factor`; `trend`, where risk rises along the column, shown at its most telling cut; `combination`,
            which is more than its parts; or `profile`, which is not, but whose parts are not among the job''s rules.'
        rank:
          type: integer
          description: From 1. Within a class, by what it adds to the other findings.
        p_adjusted:
          type:
          - number
          - 'null'
          description: Of what it adds to the other findings. Corrected for the search or, on held-out rows, for the shortlist.
        stability:
          type:
          - number
          - 'null'
          description: The share of reruns on resampled patients that found the same columns, going the same way.
        independent_effect:
          $ref: '#/components/schemas/IndependentEffect'
        rate_in_new_patients:
          anyOf:
          - $ref: '#/components/schemas/RateInNewPatients'
          - type: 'null'
        trend:
          anyOf:
          - $ref: '#/components/schemas/Trend'
          - type: 'null'
      required:
      - independent_effect
      - kind
      - p_adjusted
      - rank
      - rate_in_new_patients
      - stability
      - trend
      additionalProperties: false
      description: For a rule on the shortlist of a job with an outcome.
    Unknown:
      type: object
      properties:
        patients:
          type: integer
        events:
          type: integer
      required:
      - events
      - patients
      additionalProperties: false
      description: The mined patients in whom one of the rule's columns is not known. `counts` leaves them out.
    Significance:
      type: object
      properties:
        chi_square:
          type:
          - number
          - 'null'
        chi_square_p:
          type:
          - number
          - 'null'
        p_value:
          type:
          - number
          - 'null'
          description: 'One-sided: Fisher''s exact test or, with follow-up or adjusters, that of the events against those
            expected.'
        log10_p:
          type:
          - number
          - 'null'
          description: It does not underflow.
        p_adjusted:
          type:
          - number
          - 'null'
          description: Corrected over the whole family. null where no honest correction exists.
        significant:
          type:
          - boolean
          - 'null'
        p_productive:
          type:
          - number
          - 'null'
          description: The largest p-value against a rule with one condition fewer; for significant rules.
        expected_events:
          type:
          - number
          - 'null'
          description: 'With follow-up or adjusters: the events that the covered patients would have had, were they like the
            others.'
      required:
      - chi_square
      - chi_square_p
      - log10_p
      - p_adjusted
      - p_productive
      - p_value
      - significant
      additionalProperties: false
      description: On the held-out rows where there are any.
    HoldoutEffect:
      type: object
      properties:
        measure:
          type: string
        value:
          type:
          - number
          - 'null'
          description: null where it is infinite or undefined.
        interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
      required:
      - interval
      - measure
      - value
      additionalProperties: false
      description: Of the rule alone.
    Holdout:
      type: object
      properties:
        counts:
          $ref: '#/components/schemas/Counts'
        confidence:
          type:
          - number
          - 'null'
        interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
        relative_risk:
          type:
          - number
          - 'null'
        relative_risk_interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
        effect:
          $ref: '#/components/schemas/HoldoutEffect'
      required:
      - confidence
      - counts
      - effect
      - interval
      - relative_risk
      - relative_risk_interval
      additionalProperties: false
    BeyondScore:
      type: object
      properties:
        observed_events:
          type: integer
        expected_events:
          type:
          - number
          - 'null'
          description: By the score, recalibrated to this cohort.
        odds_ratio:
          type:
          - number
          - 'null'
          description: Of the rule, given the score. null where it is infinite or undefined, and with `outcome.time`.
        hazard_ratio:
          type:
          - number
          - 'null'
          description: With `outcome.time`, in place of the odds ratio.
        interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
        p_value:
          type:
          - number
          - 'null'
        p_adjusted:
          type:
          - number
          - 'null'
        score_lacks:
          type: array
          description: The rule's columns that other Framingham models read and this one does not. To add to it there is no
            news.
          items:
            type: string
      required:
      - expected_events
      - interval
      - observed_events
      - odds_ratio
      - p_adjusted
      - p_value
      additionalProperties: false
      description: What the rule adds to the risk score, among its scored and tested patients.
    RuleRisk:
      type: object
      properties:
        mean_risk:
          type:
          - number
          - 'null'
          description: The mean of the covered patients' own risks.
        patients_scored:
          type: integer
        patients_with_prior_event:
          type:
          - integer
          - 'null'
          description: Among those scored. The equations were not made for them.
        band:
          type:
          - string
          - 'null'
        beyond_score:
          anyOf:
          - $ref: '#/components/schemas/BeyondScore'
          - type: 'null'
      required:
      - band
      - beyond_score
      - mean_risk
      - patients_scored
      - patients_with_prior_event
      additionalProperties: false
    Filled:
      type: object
      properties:
        counts:
          type: object
          description: The four counts; their means, where there are several completions.
          additionalProperties: true
        confidence:
          type:
          - number
          - 'null'
        confidence_interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
        odds_ratio:
          type:
          - number
          - 'null'
        odds_ratio_interval:
          type: array
          description: A 95% interval. An endless or undefined end is null.
          items:
            type:
            - number
            - 'null'
        p_value:
          type:
          - number
          - 'null'
          description: One-sided, and not corrected.
        missing_information:
          type:
          - number
          - 'null'
          description: The share of the odds ratio's variance due to gaps.
      required:
      - confidence
      - counts
      additionalProperties: false
      description: On the mined rows with their gaps filled. With `multiple`, the mean over the completions.
    Measures:
      type: object
      properties:
        support:
          type:
          - number
          - 'null'
          description: Share of all patients who meet the conditions and have the outcome.
        confidence:
          type:
          - number
          - 'null'
          description: 'Outcome rate among covered patients: the positive predictive value.'
        coverage:
          type:
          - number
          - 'null'
          description: Share of all patients who meet the conditions.
        prevalence:
          type:
          - number
          - 'null'
          description: Outcome rate among all patients.
        recall:
          type:
          - number
          - 'null'
          description: Share of patients with the outcome whom the rule covers.
        rule_specificity:
          type:
          - number
          - 'null'
          description: 'Share of uncovered patients without the outcome: the negative predictive value.'
        accuracy:
          type:
          - number
          - 'null'
          description: Share of patients whom the rule classifies correctly.
        lift:
          type:
          - number
          - 'null'
          description: Confidence as a multiple of prevalence.
        conditional_leverage:
          type:
          - number
          - 'null'
          description: Confidence less the support expected by chance. It is not 0 under independence.
        added_value:
          type:
          - number
          - 'null'
          description: Confidence less prevalence.
        relative_risk:
          type:
          - number
          - 'null'
          description: Outcome rate among covered patients as a multiple of the rate among the others.
        odds_ratio:
          type:
          - number
          - 'null'
          description: Odds of the outcome among covered patients as a multiple of the odds among the others.
        conviction:
          type:
          - number
          - 'null'
          description: Exceptions expected by chance, as a multiple of those seen.
        leverage:
          type:
          - number
          - 'null'
          description: Support less the support expected by chance.
        diagnostic_specificity:
          type:
          - number
          - 'null'
          description: Share of patients without the outcome who are not covered.
        causal_confidence:
          type:
          - number
          - 'null'
          description: Mean confidence of the rule and its contrapositive. It shows nothing about causes.
        boost:
          type:
          - number
          - 'null'
          description: Confidence as a multiple of the best that fewer of the conditions, or none, reach.
        certainty:
          type:
          - number
          - 'null'
          description: How much of the way from prevalence to certainty the rule goes.
        chi_squared:
          type:
          - number
          - 'null'
          description: Pearson's statistic, without continuity correction. Large in either direction.
        collective_strength:
          type:
          - number
          - 'null'
          description: Odds that conditions and outcome agree, as a multiple of those odds by chance.
        confirmed_confidence:
          type:
          - number
          - 'null'
          description: Confidence less the rate of exceptions.
        cosine:
          type:
          - number
          - 'null'
          description: Geometric mean of confidence and recall.
        count:
          type:
          - number
          - 'null'
          description: Patients who meet the conditions and have the outcome.
        counterexample:
          type:
          - number
          - 'null'
          description: One less the exceptions for each confirming patient.
        doc:
          type:
          - number
          - 'null'
          description: 'Difference of confidence: the absolute risk difference.'
        fishers_exact_test:
          type:
          - number
          - 'null'
          description: One-sided p-value on the mined rows, uncorrected. Judge by `significance` instead.
        gini:
          type:
          - number
          - 'null'
          description: Fall in Gini impurity from splitting on the conditions.
        growth_rate:
          type:
          - number
          - 'null'
          description: 'Support among patients with the outcome as a multiple of support among the rest: the likelihood ratio.'
        growth_rate_improvement:
          type:
          - number
          - 'null'
          description: Growth rate gained over the best that fewer of the conditions, or none, reach.
        hyper_confidence:
          type:
          - number
          - 'null'
          description: Chance of fewer events under independence.
        hyper_lift:
          type:
          - number
          - 'null'
          description: Lift against what chance rarely exceeds.
        imbalance:
          type:
          - number
          - 'null'
          description: How unequal coverage and prevalence are.
        implication_index:
          type:
          - number
          - 'null'
          description: Standardised excess of exceptions.
        importance:
          type:
          - number
          - 'null'
          description: Smoothed log relative risk.
        improvement:
          type:
          - number
          - 'null'
          description: Confidence gained over the best that fewer of the conditions, or none, reach.
        j_measure:
          type:
          - number
          - 'null'
          description: Information, in nats, that meeting the conditions gives about the outcome.
        jaccard:
          type:
          - number
          - 'null'
          description: Overlap of covered patients and patients with the outcome.
        kappa:
          type:
          - number
          - 'null'
          description: Cohen's agreement beyond chance.
        kulczynski:
          type:
          - number
          - 'null'
          description: Mean of confidence and recall.
        lambda:
          type:
          - number
          - 'null'
          description: Goodman and Kruskal's share of prediction errors that the conditions remove.
        laplace:
          type:
          - number
          - 'null'
          description: Confidence drawn towards a half when few are covered.
        least_contradiction:
          type:
          - number
          - 'null'
          description: Confirming patients less exceptions, for each event.
        lerman:
          type:
          - number
          - 'null'
          description: Standardised excess of confirming patients.
        maxconfidence:
          type:
          - number
          - 'null'
          description: The larger of confidence and recall.
        mutual_information:
          type:
          - number
          - 'null'
          description: Information shared by conditions and outcome, as a share of the most possible.
        phi:
          type:
          - number
          - 'null'
          description: Correlation of conditions and outcome.
        ralambondrainy:
          type:
          - number
          - 'null'
          description: Share of all patients who are exceptions.
        rld:
          type:
          - number
          - 'null'
          description: 'Relative linkage disequilibrium: dependence in either direction, as a share of the most possible.'
        rule_power_factor:
          type:
          - number
          - 'null'
          description: Support times confidence.
        sebag:
          type:
          - number
          - 'null'
          description: Confirming patients for each exception.
        std_lift:
          type:
          - number
          - 'null'
          description: Where lift lies between the least and the most that the margins allow. Negative only when a = 0.
        varying_liaison:
          type:
          - number
          - 'null'
          description: Lift less one.
        yule_q:
          type:
          - number
          - 'null'
          description: The odds ratio on a scale from -1 to 1.
        yule_y:
          type:
          - number
          - 'null'
          description: The root of the odds ratio on a scale from -1 to 1.
      required:
      - accuracy
      - added_value
      - boost
      - causal_confidence
      - certainty
      - chi_squared
      - collective_strength
      - conditional_leverage
      - confidence
      - confirmed_confidence
      - conviction
      - cosine
      - count
      - counterexample
      - coverage
      - diagnostic_specificity
      - doc
      - fishers_exact_test
      - gini
      - growth_rate
      - growth_rate_improvement
      - hyper_confidence
      - hyper_lift
      - imbalance
      - implication_index
      - importance
      - improvement
      - j_measure
      - jaccard
      - kappa
      - kulczynski
      - lambda
      - laplace
      - least_contradiction
      - lerman
      - leverage
      - lift
      - maxconfidence
      - mutual_information
      - odds_ratio
      - phi
      - prevalence
      - ralambondrainy
      - recall
      - relative_risk
      - rld
      - rule_power_factor
      - rule_specificity
      - sebag
      - std_lift
      - support
      - varying_liaison
      - yule_q
      - yule_y
      additionalProperties: false
    Intervals:
      type: object
      properties:
        confidence:
          type: array
          description: Wilson's.
          items:
            type:
            - number
            - 'null'
        relative_risk:
          type: array
          description: Katz's.
          items:
            type:
            - number
            - 'null'
        odds_ratio:
          type: array
          description: Woolf's.
          items:
            type:
            - number
            - 'null'
      required:
      - confidence
      - odds_ratio
      - relative_risk
      additionalProperties: false
      description: 95% intervals that take no account of the rule having been picked from many.
    RuleWords:
      type: object
      properties:
        conditions:
          type: string
          description: The antecedent.
        outcome:
          type: string
          description: The consequent.
        is_event:
          type: boolean
          description: Whether the consequent is the event that the job names.
        step:
          type:
          - string
          - 'null'
          description: 'For a trend: what its ratio is for, such as `rise of 10 years in age`.'
        strata:
          type: array
          description: The patients of each of `strata.items`.
          items:
            type: string
      required:
      - conditions
      - is_event
      - outcome
      - step
      - strata
      additionalProperties: false
      description: Plain text, which a page must escape. The wording may change in any version.
    Rule:
      type: object
      properties:
        counts:
          $ref: '#/components/schemas/Counts'
        stage:
          type:
          - string
          - 'null'
          enum:
          - tested
          - significant
          - productive
          - shortlist
          - null
        tree_node:
          type: integer
          description: '`c45`: the node''s `id` in the tree.'
        list_position:
          type: integer
          description: '`cn2` and `aq`: its place in the order of learning, from 1.'
        quality:
          type: number
          description: '`subgroups`: what the search ranked by.'
        kept_by_measure_tree:
          type:
          - boolean
          - 'null'
        curves:
          anyOf:
          - $ref: '#/components/schemas/Curves'
          - type: 'null'
        effect:
          anyOf:
          - $ref: '#/components/schemas/Effect'
          - type: 'null'
        survival:
          anyOf:
          - $ref: '#/components/schemas/Survival'
          - type: 'null'
        strata:
          anyOf:
          - $ref: '#/components/schemas/Strata'
          - type: 'null'
        replication:
          $ref: '#/components/schemas/Verdict'
        finding:
          anyOf:
          - $ref: '#/components/schemas/Finding'
          - type: 'null'
        unknown:
          anyOf:
          - $ref: '#/components/schemas/Unknown'
          - type: 'null'
        significance:
          $ref: '#/components/schemas/Significance'
        holdout:
          anyOf:
          - $ref: '#/components/schemas/Holdout'
          - type: 'null'
        framingham:
          anyOf:
          - $ref: '#/components/schemas/RuleRisk'
          - type: 'null'
        filled:
          $ref: '#/components/schemas/Filled'
        id:
          type:
          - string
          - 'null'
          description: Depends only on the conditions of both sides.
        text:
          type:
          - string
          - 'null'
        antecedent:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        consequent:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        measures:
          $ref: '#/components/schemas/Measures'
        non_finite:
          type: object
          description: 'For each measure that is null: `inf`, `-inf` or `undefined`.'
          additionalProperties: true
        intervals:
          $ref: '#/components/schemas/Intervals'
        words:
          description: With `words=true`.
          $ref: '#/components/schemas/RuleWords'
        left_out:
          type: object
          description: '`/v1/rule-scores`: the rows not counted, by reason.'
          additionalProperties: {}
        risk_model:
          type:
          - string
          - 'null'
          description: '`/v1/rule-scores`: the model behind `framingham`.'
        risk_assumptions:
          type: array
          description: '`/v1/rule-scores`: what `framingham` rests on.'
          items:
            type: string
      required:
      - antecedent
      - consequent
      - counts
      - effect
      - finding
      - framingham
      - holdout
      - id
      - intervals
      - kept_by_measure_tree
      - measures
      - non_finite
      - significance
      - stage
      - strata
      - survival
      - text
      - unknown
      additionalProperties: false
    RuleList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Rule'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    Explanation:
      type: object
      properties:
        rule:
          description: Its `stage` is null if the job did not test it.
          $ref: '#/components/schemas/Rule'
        fell_at:
          type:
          - string
          - 'null'
          enum:
          - tested
          - significant
          - productive
          - shortlist
          - null
          description: The first stage that it did not reach.
        code:
          type: string
        reason:
          type: string
        represented_by:
          description: The rule that stands for it.
          anyOf:
          - $ref: '#/components/schemas/Rule'
          - type: 'null'
      required:
      - code
      - fell_at
      - reason
      - represented_by
      - rule
      additionalProperties: false
    Accuracy:
      type: object
      properties:
        train:
          type:
          - number
          - 'null'
        holdout:
          type:
          - number
          - 'null'
      required:
      - holdout
      - train
      additionalProperties: false
    Node:
      type: object
      properties:
        id:
          type: integer
        condition:
          description: What leads here from the parent.
          anyOf:
          - $ref: '#/components/schemas/Condition'
          - type: 'null'
        class:
          type:
          - string
          - number
          - boolean
        weight:
          type:
          - number
          - 'null'
          description: Training rows, fractional where values were missing.
        errors:
          type:
          - number
          - 'null'
        class_weights:
          type: array
          items:
            type: number
        children:
          type: array
          items:
            $ref: '#/components/schemas/Node'
      required:
      - children
      - class
      - class_weights
      - condition
      - errors
      - id
      - weight
      additionalProperties: false
    Tree:
      type: object
      properties:
        leaves:
          type: integer
        nodes:
          type: integer
        classes:
          type: array
          items:
            type:
            - string
            - number
            - boolean
        correctly_classified:
          description: Fractions.
          $ref: '#/components/schemas/Accuracy'
        criterion:
          type: string
        root_scores:
          type: array
          description: Each column's split at the root, by all five criteria.
          items:
            type: object
            additionalProperties: {}
        root:
          $ref: '#/components/schemas/Node'
      required:
      - classes
      - correctly_classified
      - criterion
      - leaves
      - nodes
      - root
      - root_scores
      additionalProperties: true
      description: A C4.5 tree also has `confusion_matrix`, a row a true class. A measure tree has `important_measures`.
    ItemSet:
      type: object
      properties:
        text:
          type: string
        items:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        count:
          type: integer
        support:
          type:
          - number
          - 'null'
        closed:
          type: boolean
          description: No larger set is as common.
        maximal:
          type: boolean
          description: No larger set is frequent.
      required:
      - closed
      - count
      - items
      - maximal
      - support
      - text
      additionalProperties: false
      description: Closed and maximal are judged among sets of up to `max_conditions` plus `max_consequents` items.
    ItemSetList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/ItemSet'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    BaselineGroup:
      type: object
      properties:
        label:
          type:
          - integer
          - 'null'
          description: The class's position in the rule set's `cohort.classes`. null for all rows.
        patients:
          type: integer
      required:
      - label
      - patients
      additionalProperties: false
    BaselineSpread:
      type: object
      properties:
        mean:
          type: number
        sd:
          type: number
        quartiles:
          type:
          - array
          - 'null'
          description: Only for a skewed column, and 20 values or more.
          items:
            type: number
      required:
      - mean
      - quartiles
      - sd
      additionalProperties: false
    BaselineLevel:
      type: object
      properties:
        value:
          type:
          - string
          - number
          - boolean
          - 'null'
          description: null for all the levels that are not named.
        patients:
          type: array
          items:
            type: integer
        difference:
          type:
          - number
          - 'null'
          description: 'With two classes: the first one''s mean or share less the second''s, over their pooled standard deviation.'
      required:
      - difference
      - patients
      - value
      additionalProperties: false
    Characteristic:
      type: object
      properties:
        column:
          type: string
        type:
          type: string
          enum:
          - numbers
          - levels
          - items
        known:
          type: array
          description: The patients with a value.
          items:
            type: integer
        spreads:
          type: array
          description: For `numbers`. null for fewer than 5 values.
          items:
            anyOf:
            - $ref: '#/components/schemas/BaselineSpread'
            - type: 'null'
        difference:
          type:
          - number
          - 'null'
          description: 'With two classes: the first one''s mean or share less the second''s, over their pooled standard deviation.'
        levels:
          type: array
          description: Plain answers such as yes, or else the ten commonest of 5 patients or more.
          items:
            $ref: '#/components/schemas/BaselineLevel'
      required:
      - column
      - difference
      - known
      - levels
      - spreads
      - type
      additionalProperties: false
      description: '`known`, `spreads` and a level''s `patients` have an entry for each of the `groups`.'
    Baseline:
      type: object
      properties:
        groups:
          type: array
          description: All rows and then, of up to six classes, each one with the event first.
          items:
            $ref: '#/components/schemas/BaselineGroup'
        columns:
          type: array
          description: Up to 40. No identifier, date or free text is among them.
          items:
            $ref: '#/components/schemas/Characteristic'
        more_columns:
          type: integer
          description: Those for which there was no room.
      required:
      - columns
      - groups
      - more_columns
      additionalProperties: false
    RiskGroup:
      type: object
      properties:
        patients:
          type: integer
        events:
          type: integer
        predicted:
          type: number
          description: The mean.
        observed:
          type:
          - number
          - 'null'
          description: The rate or, with `outcome.time`, the risk at the horizon.
        interval:
          type: array
          description: Of `observed`.
          items:
            type:
            - number
            - 'null'
      required:
      - events
      - interval
      - observed
      - patients
      - predicted
      additionalProperties: false
    Calibration:
      type: object
      properties:
        of:
          type: string
          enum:
          - score
          - points
          description: The risk score, or the `additive` classifier's points.
        label:
          type: integer
          description: The predicted class's position in the rule set's `cohort.classes`.
        c_statistic:
          type:
          - number
          - 'null'
          description: null with `outcome.time`.
        groups:
          type: array
          description: Up to ten, from low risk to high, each of 20 patients or more.
          items:
            $ref: '#/components/schemas/RiskGroup'
      required:
      - c_statistic
      - groups
      - label
      - of
      additionalProperties: false
      description: On the held-out rows, if there are any.
    Overview:
      type: object
      properties:
        baseline:
          $ref: '#/components/schemas/Baseline'
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/Calibration'
      required:
      - baseline
      - calibration
      additionalProperties: false
    ComparedDataset:
      type: object
      properties:
        dataset_id:
          type: string
          description: In the library, the key of a frame.
        outcome:
          description: Its `value` is the positive class; by default the rarer. `time` is refused.
          $ref: '#/components/schemas/Outcome'
        options:
          type: object
          description: Job options about the table, such as `exclude` and `missing`.
          additionalProperties: true
      required:
      - dataset_id
      - outcome
      additionalProperties: false
    ComparisonRequest:
      type: object
      properties:
        datasets:
          type: array
          minItems: 1
          maxItems: 50
          items:
            $ref: '#/components/schemas/ComparedDataset'
        classifiers:
          type:
          - array
          - 'null'
          default: null
          minItems: 1
          maxItems: 30
          description: Names, or objects with `name`, `label` and job options. The first is the control of Bonferroni-Dunn.
          items:
            type:
            - string
            - object
        folds:
          type: integer
          default: 10
          minimum: 2
          maximum: 100
        repeats:
          type: integer
          default: 1
          minimum: 1
          maximum: 100
        seed:
          type: integer
          default: 0
          minimum: 0
          maximum: 4294967295
      required:
      - datasets
      additionalProperties: false
    Spread:
      type: object
      properties:
        mean:
          type:
          - number
          - 'null'
        sd:
          type:
          - number
          - 'null'
      required:
      - mean
      - sd
      additionalProperties: false
      description: Over the folds.
    ClassifierFigures:
      type: object
      properties:
        label:
          type: string
        accuracy:
          anyOf:
          - $ref: '#/components/schemas/Spread'
          - type: 'null'
        sensitivity:
          anyOf:
          - $ref: '#/components/schemas/Spread'
          - type: 'null'
        specificity:
          anyOf:
          - $ref: '#/components/schemas/Spread'
          - type: 'null'
        auc:
          anyOf:
          - $ref: '#/components/schemas/Spread'
          - type: 'null'
        brier:
          anyOf:
          - $ref: '#/components/schemas/Spread'
          - type: 'null'
        rules:
          anyOf:
          - $ref: '#/components/schemas/Spread'
          - type: 'null'
        seconds:
          anyOf:
          - $ref: '#/components/schemas/Spread'
          - type: 'null'
      required:
      - accuracy
      - auc
      - brier
      - label
      - rules
      - seconds
      - sensitivity
      - specificity
      additionalProperties: false
    PairTest:
      type: object
      properties:
        figure:
          type: string
        first:
          type: string
        second:
          type: string
        difference:
          type:
          - number
          - 'null'
          description: The first less the second.
        t:
          type:
          - number
          - 'null'
          description: Corrected for the overlap of training rows.
        t_p:
          type:
          - number
          - 'null'
          description: Two-sided.
        t_p_adjusted:
          type:
          - number
          - 'null'
          description: By Holm, over this figure's pairs.
        wilcoxon_p:
          type:
          - number
          - 'null'
          description: It takes the folds as independent, which they are not, so it is too small.
      required:
      - difference
      - figure
      - first
      - second
      - t
      - t_p
      - t_p_adjusted
      - wilcoxon_p
      additionalProperties: false
    DatasetResult:
      type: object
      properties:
        dataset_id:
          type: string
        classifiers:
          type: array
          description: '`framingham` is absent where it does not apply.'
          items:
            $ref: '#/components/schemas/ClassifierFigures'
        pairs:
          type: array
          items:
            $ref: '#/components/schemas/PairTest'
      required:
      - classifiers
      - dataset_id
      - pairs
      additionalProperties: false
    Rank:
      type: object
      properties:
        label:
          type: string
        mean_rank:
          type:
          - number
          - 'null'
          description: 1 is best.
        dunn_p_adjusted:
          type:
          - number
          - 'null'
          description: Against the control.
        wilcoxon_p:
          type:
          - number
          - 'null'
          description: Against the control, over the datasets.
      required:
      - dunn_p_adjusted
      - label
      - mean_rank
      - wilcoxon_p
      additionalProperties: false
    AcrossDatasets:
      type: object
      properties:
        figure:
          type: string
        friedman_chi_square:
          type:
          - number
          - 'null'
          description: null for fewer than three classifiers.
        friedman_p:
          type:
          - number
          - 'null'
        control:
          type: string
        critical_difference:
          type:
          - number
          - 'null'
          description: Of mean ranks, by Bonferroni-Dunn at 0.05.
        classifiers:
          type: array
          items:
            $ref: '#/components/schemas/Rank'
      required:
      - classifiers
      - control
      - critical_difference
      - figure
      - friedman_chi_square
      - friedman_p
      additionalProperties: false
    ComparisonResult:
      type: object
      properties:
        datasets:
          type: array
          items:
            $ref: '#/components/schemas/DatasetResult'
        across:
          type: array
          description: For two datasets or more.
          items:
            $ref: '#/components/schemas/AcrossDatasets'
      required:
      - across
      - datasets
      additionalProperties: false
    Comparison:
      type: object
      properties:
        id:
          type: string
        kind:
          type: string
          enum:
          - mining
          - comparison
        state:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
        progress:
          type: number
          description: From 0 to 1.
        step:
          type:
          - string
          - 'null'
          description: What a running job is doing.
        attempts:
          type: integer
          description: How often a worker has started it.
        error:
          anyOf:
          - $ref: '#/components/schemas/JobError'
          - type: 'null'
        ruleset_id:
          type:
          - string
          - 'null'
        spec:
          type: object
          description: The request with every default filled in. It can be sent again as it is.
          additionalProperties: true
        created_at:
          type: string
          format: date-time
        started_at:
          type:
          - string
          - 'null'
          format: date-time
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
        result:
          anyOf:
          - $ref: '#/components/schemas/ComparisonResult'
          - type: 'null'
      required:
      - attempts
      - created_at
      - error
      - finished_at
      - id
      - kind
      - progress
      - result
      - ruleset_id
      - spec
      - started_at
      - state
      - step
      additionalProperties: false
    Patient:
      type: object
      properties:
        age:
          anyOf:
          - type: number
          - type: object
            properties:
              value:
                type:
                - number
                - 'null'
              unit:
                enum:
                - years
                - months
                - weeks
                - days
            required:
            - value
            - unit
            additionalProperties: false
          - type: 'null'
          description: In years or months or weeks or days. A bare number is in years.
        sbp:
          anyOf:
          - type: number
          - type: object
            properties:
              value:
                type:
                - number
                - 'null'
              unit:
                enum:
                - mmHg
                - kPa
            required:
            - value
            - unit
            additionalProperties: false
          - type: 'null'
          description: In mmHg or kPa. A bare number is in mmHg.
        dbp:
          anyOf:
          - type: number
          - type: object
            properties:
              value:
                type:
                - number
                - 'null'
              unit:
                enum:
                - mmHg
                - kPa
            required:
            - value
            - unit
            additionalProperties: false
          - type: 'null'
          description: In mmHg or kPa. A bare number is in mmHg.
        bmi:
          anyOf:
          - type: number
          - type: object
            properties:
              value:
                type:
                - number
                - 'null'
              unit:
                enum:
                - kg/m2
            required:
            - value
            - unit
            additionalProperties: false
          - type: 'null'
          description: In kg/m2. A bare number is in kg/m2.
        total_cholesterol:
          anyOf:
          - type: object
            properties:
              value:
                type:
                - number
                - 'null'
              unit:
                enum:
                - mg/dL
                - mmol/L
                - g/L
            required:
            - value
            - unit
            additionalProperties: false
          - type: 'null'
          description: In mg/dL or mmol/L or g/L.
        hdl:
          anyOf:
          - type: object
            properties:
              value:
                type:
                - number
                - 'null'
              unit:
                enum:
                - mg/dL
                - mmol/L
                - g/L
            required:
            - value
            - unit
            additionalProperties: false
          - type: 'null'
          description: In mg/dL or mmol/L or g/L.
        ldl:
          anyOf:
          - type: object
            properties:
              value:
                type:
                - number
                - 'null'
              unit:
                enum:
                - mg/dL
                - mmol/L
                - g/L
            required:
            - value
            - unit
            additionalProperties: false
          - type: 'null'
          description: In mg/dL or mmol/L or g/L.
        triglycerides:
          anyOf:
          - type: object
            properties:
              value:
                type:
                - number
                - 'null'
              unit:
                enum:
                - mg/dL
                - mmol/L
                - g/L
            required:
            - value
            - unit
            additionalProperties: false
          - type: 'null'
          description: In mg/dL or mmol/L or g/L.
        glucose:
          anyOf:
          - type: object
            properties:
              value:
                type:
                - number
                - 'null'
              unit:
                enum:
                - mg/dL
                - mmol/L
                - g/L
            required:
            - value
            - unit
            additionalProperties: false
          - type: 'null'
          description: In mg/dL or mmol/L or g/L.
        sex:
          type:
          - string
          - 'null'
          enum:
          - male
          - female
          - other
          - unknown
          - null
        smoker:
          type:
          - boolean
          - 'null'
        diabetes:
          type:
          - boolean
          - 'null'
        treated_bp:
          type:
          - boolean
          - 'null'
        hypertension:
          type:
          - boolean
          - 'null'
        lvh:
          type:
          - boolean
          - 'null'
        prior_cvd:
          type:
          - boolean
          - 'null'
        race:
          type:
          - string
          - 'null'
          enum:
          - black
          - white
          - other
          - unknown
          - null
      additionalProperties: false
    RiskRequest:
      type: object
      properties:
        model:
          type:
          - string
          - 'null'
          default: null
          enum:
          - dagostino2008_lipid
          - dagostino2008_bmi
          - wilson1998_tc
          - wilson1998_ldl
          - anderson1991_chd
          - anderson1991_cvd
          - anderson1991_mi
          - anderson1991_stroke
          - anderson1991_chd_death
          - anderson1991_cvd_death
          - anderson1991_profile
          - atp3_hard_chd
          - pce2013
          - null
          description: By default, the first model whose inputs a patient has.
        years:
          type: number
          default: 10.0
          description: Only the Anderson models take other than 10.
        bands:
          type:
          - array
          - 'null'
          default: null
          description: The risks at which `intermediate` and `high` begin, in place of the model's own bands.
          items:
            type: number
            minimum: 0.0
            maximum: 1.0
        patients:
          type: array
          minItems: 1
          maxItems: 100000
          items:
            $ref: '#/components/schemas/Patient'
      required:
      - patients
      additionalProperties: false
    Reason:
      type: object
      properties:
        field:
          type: string
        code:
          type: string
          enum:
          - missing
          - out-of-range
          - outside-population
          - established-disease
        message:
          type: string
      required:
      - code
      - field
      - message
      additionalProperties: false
    Risk:
      type: object
      properties:
        risk:
          type:
          - number
          - 'null'
          description: A fraction; null with `reasons` where there is none.
        band:
          type:
          - string
          - 'null'
        model:
          type: string
        outcome:
          type: string
        years:
          type: number
        reasons:
          type: array
          items:
            $ref: '#/components/schemas/Reason'
        assumptions:
          type: array
          items:
            type: string
      required:
      - assumptions
      - band
      - model
      - outcome
      - reasons
      - risk
      - years
      additionalProperties: false
    RiskList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Risk'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    RuleScoreRequest:
      type: object
      properties:
        counts:
          type: array
          minItems: 1
          maxItems: 10000
          items:
            $ref: '#/components/schemas/Counts'
        dataset_id:
          type: string
          pattern: ^[0-9a-z]{1,64}$
        rules:
          type: array
          minItems: 1
          maxItems: 10000
          items:
            $ref: '#/components/schemas/GivenRule'
        family_size:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 1000000000000000000
          description: How many rules these were chosen from. Without it they are assumed chosen before the data were seen.
        correction:
          type: string
          default: holm
          enum:
          - holm
          - bh
          - none
        alpha:
          type: number
          default: 0.05
          minimum: 0.0
          maximum: 0.5
          exclusiveMinimum: 0
          description: A rule is significant when `p_adjusted` <= this.
        where:
          type: array
          maxItems: 100
          description: Use only the rows that meet all of these.
          items:
            $ref: '#/components/schemas/Condition'
        one_row_per:
          type:
          - string
          - 'null'
          default: null
          description: Use only the first row for each value of this column.
        distinct_patients:
          type: boolean
          default: false
          description: Each row is another patient, though a column seems to say not.
        concepts:
          type: object
          description: Concept to column name, or to an object with `column` and either `unit` or the values that mean `male`
            and `female`, `yes` and `no`, or `black` and `other`. null turns a recognised concept off. For the risk alone,
            `value` states a constant for all patients, and `from` lists the concepts from which to work one out.
          additionalProperties: {}
        hierarchy:
          type: object
          description: Item to the broader item above it, for baskets.
          additionalProperties:
            type: string
        links:
          type: array
          maxItems: 10
          description: '`subgroups` and `given`: linked tables.'
          items:
            $ref: '#/components/schemas/Link'
        risk_model:
          type:
          - string
          - 'null'
          default: null
          enum:
          - dagostino2008_lipid
          - dagostino2008_bmi
          - wilson1998_tc
          - wilson1998_ldl
          - anderson1991_chd
          - anderson1991_cvd
          - anderson1991_mi
          - anderson1991_stroke
          - anderson1991_chd_death
          - anderson1991_cvd_death
          - anderson1991_profile
          - atp3_hard_chd
          - pce2013
          - null
        missing:
          type: string
          default: keep
          enum:
          - keep
          - absent
          description: With `keep`, a rule is counted where its columns are known. With `absent`, a gap means no.
      additionalProperties: false
      description: Either `counts`, or `dataset_id` with `rules`.
    RuleScores:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Rule'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
        correction:
          type: string
        alpha:
          type:
          - number
          - 'null'
        family_size:
          type:
          - number
          - 'null'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
      required:
      - alpha
      - correction
      - family_size
      - items
      - next
      - total
      - warnings
      additionalProperties: false
    Measure:
      type: object
      properties:
        name:
          type: string
        formula:
          type: string
          description: With a = n11, b = n10, c = n01, d = n00, A = a + b, B = a + c, and ' for the rest.
        range:
          type: array
          description: null is an endless side.
          items:
            type:
            - number
            - 'null'
        direction:
          type: string
          enum:
          - higher
          - lower
          - none
          description: Which way is stronger.
        meaning:
          type: string
        synonyms:
          type: array
          description: Accepted in sorting and filters.
          items:
            type: string
      required:
      - direction
      - formula
      - meaning
      - name
      - range
      - synonyms
      additionalProperties: false
    MeasureList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Measure'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    RiskModel:
      type: object
      properties:
        id:
          type: string
        source:
          type: string
        outcome:
          type: string
        years:
          type: array
          description: The shortest and longest horizon.
          items:
            type: integer
        ages:
          type: array
          items:
            type: integer
        inputs:
          type: array
          items:
            type: string
        assumed_absent:
          type: array
          description: Flags taken as absent when unknown.
          items:
            type: string
        excludes:
          type: array
          description: Flags with which a single patient gets no number.
          items:
            type: string
        bands:
          type:
          - array
          - 'null'
          description: At ten years. A boundary belongs to the higher band.
          items:
            type: object
            additionalProperties: {}
      required:
      - ages
      - assumed_absent
      - bands
      - excludes
      - id
      - inputs
      - outcome
      - source
      - years
      additionalProperties: false
    RiskModelList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/RiskModel'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    MatchRequest:
      type: object
      properties:
        records:
          type: array
          minItems: 1
          maxItems: 20000
          description: Each maps the dataset's columns, or concepts as in a patient, to values.
          items:
            type: object
            additionalProperties: true
        stage:
          type:
          - string
          - 'null'
          default: null
          enum:
          - tested
          - significant
          - productive
          - shortlist
          - null
          description: By default, the last that ran.
        limit:
          type: integer
          default: 50
          minimum: 1
          maximum: 1000
          description: The most rules listed for one record.
      required:
      - records
      additionalProperties: false
    MatchedRule:
      type: object
      properties:
        id:
          type: string
        text:
          type: string
        consequent:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        stage:
          type: string
        counts:
          $ref: '#/components/schemas/Counts'
        unknown:
          anyOf:
          - $ref: '#/components/schemas/Unknown'
          - type: 'null'
        finding:
          anyOf:
          - $ref: '#/components/schemas/Finding'
          - type: 'null'
        effect:
          anyOf:
          - $ref: '#/components/schemas/Effect'
          - type: 'null'
        survival:
          anyOf:
          - $ref: '#/components/schemas/Survival'
          - type: 'null'
        replication:
          $ref: '#/components/schemas/Verdict'
        confidence:
          type:
          - number
          - 'null'
          description: null with `outcome.time`, where `survival` has the risk at the horizon.
        holdout:
          description: null means that the rule is not validated, unless by `replication`.
          anyOf:
          - $ref: '#/components/schemas/Holdout'
          - type: 'null'
      required:
      - confidence
      - consequent
      - counts
      - effect
      - finding
      - holdout
      - id
      - stage
      - survival
      - text
      - unknown
      additionalProperties: false
    UndecidedRule:
      type: object
      properties:
        id:
          type: string
        text:
          type: string
        missing:
          type: array
          description: The columns that would decide it.
          items:
            type: string
      required:
      - id
      - missing
      - text
      additionalProperties: false
    ClassProbability:
      type: object
      properties:
        class:
          type:
          - string
          - number
          - boolean
        probability:
          type: number
      required:
      - class
      - probability
      additionalProperties: false
    TermPoints:
      type: object
      properties:
        text:
          type: string
        points:
          type: integer
        known:
          type: boolean
          description: If false, `points` is the mean of the training patients.
      required:
      - known
      - points
      - text
      additionalProperties: false
    RecordPoints:
      type: object
      properties:
        class:
          type:
          - string
          - number
          - boolean
          description: The event; of more than two classes, the predicted one.
        total:
          type: integer
        terms:
          type: array
          items:
            $ref: '#/components/schemas/TermPoints'
      required:
      - class
      - terms
      - total
      additionalProperties: false
    Prediction:
      type: object
      properties:
        class:
          type:
          - string
          - number
          - boolean
        score:
          type: number
          description: The class's share of the votes; from `additive`, its probability.
        missing:
          type: array
          description: Unknown columns that bear on the prediction.
          items:
            type: string
        rules:
          type: array
          description: The `id` and `text` of up to ten rules that decided it, strongest first.
          items:
            type: object
            additionalProperties: {}
        probabilities:
          type: array
          description: 'From `additive`: of every class.'
          items:
            $ref: '#/components/schemas/ClassProbability'
        points:
          description: 'From `additive`: how the record scored.'
          $ref: '#/components/schemas/RecordPoints'
      required:
      - class
      - missing
      - score
      additionalProperties: false
    Match:
      type: object
      properties:
        matched:
          type: array
          items:
            $ref: '#/components/schemas/MatchedRule'
        undecided:
          type: array
          items:
            $ref: '#/components/schemas/UndecidedRule'
        totals:
          type: object
          description: How many rules are `matched` and `undecided`, whatever `limit` is.
          additionalProperties: true
        unusable:
          type: object
          description: 'Column to why its value was set aside: unseen category, impossible value, and so on.'
          additionalProperties: true
        eligible:
          type:
          - boolean
          - 'null'
          description: Under a publication. null, for unknown, also gives no rules.
        prediction:
          anyOf:
          - $ref: '#/components/schemas/Prediction'
          - type: 'null'
        framingham:
          $ref: '#/components/schemas/Risk'
      required:
      - framingham
      - matched
      - prediction
      - totals
      - undecided
      - unusable
      additionalProperties: false
    MatchList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Match'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    PopulationCondition:
      type: object
      properties:
        column:
          type: string
          description: The column's name.
        op:
          type: string
          enum:
          - '='
          - '!='
          - in
          - <
          - <=
          - '>'
          - '>='
          - in_range
          - contains
          - exists
          description: How its cells are set against `value`.
        value:
          type:
          - string
          - number
          - boolean
          - array
          items:
            type:
            - string
            - number
            - boolean
          description: A list for `in`; `[low, high)` for `in_range`; an item for `contains`.
        unit:
          type: string
          description: Needed for a lipid or for glucose.
      required:
      - column
      - op
      additionalProperties: false
      description: '`column` is a concept, one of `mi`, `pci` and `cabg`, `framingham_risk`, or a column of the dataset.'
    Population:
      type: object
      properties:
        description:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
          description: In words, for the card.
        conditions:
          type: array
          maxItems: 100
          description: All must be known to hold. An empty list means everyone.
          items:
            $ref: '#/components/schemas/PopulationCondition'
      required:
      - conditions
      - description
      additionalProperties: false
    PublicationRequest:
      type: object
      properties:
        ruleset_id:
          type: string
          pattern: ^[0-9a-z]{1,64}$
        population:
          $ref: '#/components/schemas/Population'
        outcome:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
          description: In words. By default, the job's outcome as it is written.
        title:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        mode:
          type: string
          enum:
          - live
          - silent
          description: By default `live`, unless the publication is silent.
      required:
      - population
      - ruleset_id
      additionalProperties: false
    PublicationVersion:
      type: object
      properties:
        name:
          type: string
        version:
          type: integer
        ruleset_id:
          type: string
        title:
          type: string
        outcome:
          type: string
        population:
          $ref: '#/components/schemas/Population'
        validated:
          type: boolean
          description: Whether the rules were tested on held-out rows, or with `from_ruleset` on new patients.
        concepts:
          type: array
          description: What its rules and population read from a chart.
          items:
            type: string
        restores:
          type:
          - integer
          - 'null'
          description: The version that a rollback copied.
        mode:
          type: string
          enum:
          - live
          - silent
          description: A retired version keeps the mode that it had last.
        live_version:
          type:
          - integer
          - 'null'
          description: The version whose cards are shown. null while the publication is silent.
        published_by:
          type: string
        published_at:
          type: string
          format: date-time
        retired_at:
          type:
          - string
          - 'null'
          format: date-time
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
      required:
      - concepts
      - live_version
      - mode
      - name
      - outcome
      - population
      - published_at
      - published_by
      - restores
      - retired_at
      - ruleset_id
      - title
      - validated
      - version
      - warnings
      additionalProperties: false
    Publication:
      type: object
      properties:
        name:
          type: string
        version:
          type: integer
        ruleset_id:
          type: string
        title:
          type: string
        outcome:
          type: string
        population:
          $ref: '#/components/schemas/Population'
        validated:
          type: boolean
          description: Whether the rules were tested on held-out rows, or with `from_ruleset` on new patients.
        concepts:
          type: array
          description: What its rules and population read from a chart.
          items:
            type: string
        restores:
          type:
          - integer
          - 'null'
          description: The version that a rollback copied.
        mode:
          type: string
          enum:
          - live
          - silent
          description: A retired version keeps the mode that it had last.
        live_version:
          type:
          - integer
          - 'null'
          description: The version whose cards are shown. null while the publication is silent.
        published_by:
          type: string
        published_at:
          type: string
          format: date-time
        retired_at:
          type:
          - string
          - 'null'
          format: date-time
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        history:
          type: array
          description: Newest first.
          items:
            $ref: '#/components/schemas/PublicationVersion'
      required:
      - concepts
      - history
      - live_version
      - mode
      - name
      - outcome
      - population
      - published_at
      - published_by
      - restores
      - retired_at
      - ruleset_id
      - title
      - validated
      - version
      - warnings
      additionalProperties: false
    Rollback:
      type: object
      properties:
        version:
          type: integer
          minimum: 1
          maximum: 1000000000
          description: By default, the last before the one in force that was not rolled away from and did not end silent.
      additionalProperties: false
    Mode:
      type: object
      properties:
        mode:
          type: string
          enum:
          - live
          - silent
        version:
          type: integer
          minimum: 1
          maximum: 1000000000
          description: If given, a change to any other version is refused.
      required:
      - mode
      additionalProperties: false
    PublicationVersionList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/PublicationVersion'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    CallFigures:
      type: object
      properties:
        shown:
          type: integer
          description: Cards that were sent. For a rule, those that listed it as fitting.
        accepted:
          type: integer
          description: Of those cards.
        overridden:
          type: integer
          description: Of those cards.
        override_reasons:
          type: object
          description: Overrides by the code of their reason. `other` has those with no reason of ours.
          additionalProperties:
            type: integer
        calls:
          type: integer
          description: The sum of the next six.
        fired:
          type: integer
          description: A rule fits, or `framingham-risk` gave a score.
        undecided:
          type: integer
          description: No rule is known to fit but one may, or the score lacks an input or is a lower bound.
        no_rule_fits:
          type: integer
        ineligible:
          type: integer
          description: The patient is outside the population, has died or does not exist.
        eligibility_unknown:
          type: integer
          description: The chart does not settle whether the patient is in the population.
        failed:
          type: integer
          description: The call ended in an error, such as 412.
      required:
      - accepted
      - calls
      - eligibility_unknown
      - failed
      - fired
      - ineligible
      - no_rule_fits
      - overridden
      - override_reasons
      - shown
      - undecided
      additionalProperties: false
    PeriodUsage:
      type: object
      properties:
        shown:
          type: integer
          description: Cards that were sent. For a rule, those that listed it as fitting.
        accepted:
          type: integer
          description: Of those cards.
        overridden:
          type: integer
          description: Of those cards.
        override_reasons:
          type: object
          description: Overrides by the code of their reason. `other` has those with no reason of ours.
          additionalProperties:
            type: integer
        calls:
          type: integer
          description: The sum of the next six.
        fired:
          type: integer
          description: A rule fits, or `framingham-risk` gave a score.
        undecided:
          type: integer
          description: No rule is known to fit but one may, or the score lacks an input or is a lower bound.
        no_rule_fits:
          type: integer
        ineligible:
          type: integer
          description: The patient is outside the population, has died or does not exist.
        eligibility_unknown:
          type: integer
          description: The chart does not settle whether the patient is in the population.
        failed:
          type: integer
          description: The call ended in an error, such as 412.
        start:
          type: string
          format: date
          description: The day, the week's Monday or the month's first day.
      required:
      - accepted
      - calls
      - eligibility_unknown
      - failed
      - fired
      - ineligible
      - no_rule_fits
      - overridden
      - override_reasons
      - shown
      - start
      - undecided
      additionalProperties: false
    RuleUsage:
      type: object
      properties:
        shown:
          type: integer
          description: Cards that were sent. For a rule, those that listed it as fitting.
        accepted:
          type: integer
          description: Of those cards.
        overridden:
          type: integer
          description: Of those cards.
        override_reasons:
          type: object
          description: Overrides by the code of their reason. `other` has those with no reason of ours.
          additionalProperties:
            type: integer
        id:
          type: string
        conditions:
          type: string
          description: In words.
        fired:
          type: integer
        undecided:
          type: integer
      required:
      - accepted
      - conditions
      - fired
      - id
      - overridden
      - override_reasons
      - shown
      - undecided
      additionalProperties: false
    VersionUsage:
      type: object
      properties:
        version:
          type:
          - integer
          - 'null'
          description: null for `framingham-risk`.
        mode:
          type: string
          enum:
          - live
          - silent
          description: A version that ran in both modes is listed twice.
        totals:
          $ref: '#/components/schemas/CallFigures'
        periods:
          type: array
          description: Those with a call, oldest first.
          items:
            $ref: '#/components/schemas/PeriodUsage'
        rules:
          type: array
          description: Each of the version's first 100 rules.
          items:
            $ref: '#/components/schemas/RuleUsage'
      required:
      - mode
      - periods
      - rules
      - totals
      - version
      additionalProperties: false
    Usage:
      type: object
      properties:
        name:
          type: string
        since:
          type: string
          format: date
        until:
          type: string
          format: date
        versions:
          type: array
          description: Those with a call, newest first.
          items:
            $ref: '#/components/schemas/VersionUsage'
      required:
      - name
      - since
      - until
      - versions
      additionalProperties: false
    UnreadCode:
      type: object
      properties:
        kind:
          type: string
          enum:
          - condition
          - procedure
          - medicine
        system:
          type:
          - string
          - 'null'
          description: null where there was none; `(withheld)` where it did not look like one.
        code:
          type:
          - string
          - 'null'
          description: null where there was none; `(withheld)` where it could be text or an identifier.
        count:
          type: integer
          description: The calls whose chart had it, and the patients of uploads who had it.
        last_seen:
          type: string
          format: date
      required:
      - code
      - count
      - kind
      - last_seen
      - system
      additionalProperties: false
    UnreadCodeList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/UnreadCode'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    CdsService:
      type: object
      properties:
        hook:
          type: string
        id:
          type: string
        title:
          type: string
        description:
          type: string
        prefetch:
          type: object
          description: Key to FHIR query.
          additionalProperties: true
        usageRequirements:
          type: string
      required:
      - description
      - hook
      - id
      - prefetch
      - title
      - usageRequirements
      additionalProperties: false
    Discovery:
      type: object
      properties:
        services:
          type: array
          items:
            $ref: '#/components/schemas/CdsService'
      required:
      - services
      additionalProperties: false
    HookContext:
      type: object
      properties:
        userId:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        patientId:
          type: string
      required:
      - patientId
      additionalProperties: true
    HookCall:
      type: object
      properties:
        hook:
          type: string
          enum:
          - patient-view
        hookInstance:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        context:
          $ref: '#/components/schemas/HookContext'
        fhirServer:
          description: The base URL of the EHR's FHIR server.
        fhirAuthorization:
          description: An object with the `access_token` for that server.
        prefetch:
          type:
          - object
          - 'null'
          description: Any of the keys that discovery lists; null where there is no data.
          additionalProperties: true
      required:
      - context
      - hook
      - hookInstance
      additionalProperties: true
    Coding:
      type: object
      properties:
        system:
          type: string
        code:
          type: string
        display:
          type: string
      required:
      - code
      - display
      - system
      additionalProperties: false
    CardSource:
      type: object
      properties:
        label:
          type: string
        topic:
          description: Its code is the service's id.
          $ref: '#/components/schemas/Coding'
      required:
      - label
      - topic
      additionalProperties: false
    Card:
      type: object
      properties:
        uuid:
          type: string
        summary:
          type: string
          description: Plain text, under 140 characters.
        detail:
          type: string
          description: Markdown, in which all text from data is escaped.
        indicator:
          type: string
          enum:
          - info
          - warning
        source:
          $ref: '#/components/schemas/CardSource'
        overrideReasons:
          type: array
          items:
            $ref: '#/components/schemas/Coding'
      required:
      - detail
      - indicator
      - overrideReasons
      - source
      - summary
      - uuid
      additionalProperties: false
    Cards:
      type: object
      properties:
        cards:
          type: array
          items:
            $ref: '#/components/schemas/Card'
      required:
      - cards
      additionalProperties: false
    FeedbackItem:
      type: object
      properties:
        card:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
          description: The card's `uuid`.
        outcome:
          type: string
          enum:
          - accepted
          - overridden
        outcomeTimestamp:
          type: string
          format: date-time
        overrideReason:
          description: Its `reason` is counted if it is one of the card's. Nothing else of it is kept.
      required:
      - card
      - outcome
      - outcomeTimestamp
      additionalProperties: true
    Feedback:
      type: object
      properties:
        feedback:
          type: array
          minItems: 1
          maxItems: 1000
          items:
            $ref: '#/components/schemas/FeedbackItem'
      required:
      - feedback
      additionalProperties: true
    KeyRequest:
      type: object
      properties:
        name:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
          description: Whose key it is; audit records point to it.
        scope:
          type: string
          enum:
          - admin
          - analyst
          - ehr
          - metrics
        expires_in_days:
          type:
          - number
          - 'null'
          default: null
          minimum: 0.0
          maximum: 36500.0
      required:
      - name
      - scope
      additionalProperties: false
    Key:
      type: object
      properties:
        id:
          type: string
        tenant:
          type: string
        name:
          type: string
        scope:
          type: string
          enum:
          - admin
          - analyst
          - ehr
          - metrics
        created_at:
          type: string
          format: date-time
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
        revoked_at:
          type:
          - string
          - 'null'
          format: date-time
        key:
          type: string
          description: Shown once, when the key is made.
      required:
      - created_at
      - expires_at
      - id
      - name
      - revoked_at
      - scope
      - tenant
      additionalProperties: false
    KeyList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Key'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    AuditRecord:
      type: object
      properties:
        id:
          type: string
        at:
          type: string
          format: date-time
        caller:
          type: string
          description: '`key:` and a key''s id, or `issuer:` and a token''s issuer.'
        action:
          type: string
        status:
          type: integer
        details:
          type: object
          description: The request id, and where they apply the publication, its version, the rule set and the user.
          additionalProperties: true
      required:
      - action
      - at
      - caller
      - details
      - id
      - status
      additionalProperties: false
    AuditRecordList:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/AuditRecord'
        total:
          type: integer
        next:
          type:
          - string
          - 'null'
          description: The address of the next page.
      required:
      - items
      - next
      - total
      additionalProperties: false
    Health:
      type: object
      properties:
        status:
          type: string
      required:
      - status
      additionalProperties: false
  securitySchemes:
    key:
      type: http
      scheme: bearer
