CREATE TABLE alembic_version (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);

CREATE TABLE audit (
    id VARCHAR NOT NULL,
    tenant VARCHAR NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    caller VARCHAR NOT NULL,
    action VARCHAR NOT NULL,
    status INTEGER NOT NULL,
    details JSON NOT NULL,
    CONSTRAINT pk_audit PRIMARY KEY (id)
);

CREATE INDEX ix_audit_tenant_created_at ON audit (tenant, created_at);

CREATE TABLE counters (
    name VARCHAR NOT NULL,
    value BIGINT NOT NULL,
    expires_at DOUBLE PRECISION,
    CONSTRAINT pk_counters PRIMARY KEY (name)
);

COMMENT ON TABLE counters IS 'Counts that all replicas share: job outcomes, request rates, and tokens already seen.';

CREATE INDEX ix_counters_expires_at ON counters (expires_at);

CREATE TABLE datasets (
    id VARCHAR NOT NULL,
    tenant VARCHAR NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    name VARCHAR,
    folder VARCHAR NOT NULL,
    description JSON NOT NULL,
    idempotency_key VARCHAR,
    request_digest VARCHAR,
    CONSTRAINT pk_datasets PRIMARY KEY (id),
    CONSTRAINT uq_datasets_tenant_idempotency_key UNIQUE (tenant, idempotency_key)
);

CREATE INDEX ix_datasets_tenant_created_at ON datasets (tenant, created_at);

CREATE TABLE jobs (
    id VARCHAR NOT NULL,
    tenant VARCHAR NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    kind VARCHAR NOT NULL,
    parent_id VARCHAR,
    spec JSON NOT NULL,
    state VARCHAR NOT NULL,
    step VARCHAR,
    progress DOUBLE PRECISION NOT NULL,
    error JSON,
    result JSON,
    ruleset_id VARCHAR,
    attempt INTEGER NOT NULL,
    losses INTEGER NOT NULL,
    worker VARCHAR,
    lease_until DOUBLE PRECISION,
    announced_at DOUBLE PRECISION NOT NULL,
    started_at DOUBLE PRECISION,
    finished_at DOUBLE PRECISION,
    idempotency_key VARCHAR,
    request_digest VARCHAR,
    CONSTRAINT pk_jobs PRIMARY KEY (id),
    CONSTRAINT fk_jobs_parent_id FOREIGN KEY(parent_id) REFERENCES jobs (id) ON DELETE CASCADE,
    CONSTRAINT uq_jobs_tenant_idempotency_key UNIQUE (tenant, idempotency_key)
);

CREATE INDEX ix_jobs_parent_id ON jobs (parent_id);

CREATE INDEX ix_jobs_state_tenant ON jobs (state, tenant);

CREATE INDEX ix_jobs_tenant_created_at ON jobs (tenant, created_at);

CREATE INDEX ix_jobs_tenant_started_at ON jobs (tenant, started_at);

CREATE TABLE keys (
    id VARCHAR NOT NULL,
    tenant VARCHAR NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    name VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    digest VARCHAR NOT NULL,
    expires_at DOUBLE PRECISION,
    revoked_at DOUBLE PRECISION,
    CONSTRAINT pk_keys PRIMARY KEY (id),
    CONSTRAINT uq_keys_digest UNIQUE (digest)
);

CREATE INDEX ix_keys_tenant_created_at ON keys (tenant, created_at);

CREATE TABLE litter (
    folder VARCHAR NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    CONSTRAINT pk_litter PRIMARY KEY (folder)
);

COMMENT ON TABLE litter IS 'Folders of objects that no record points to, and when to remove them.';

CREATE INDEX ix_litter_due_at ON litter (due_at);

CREATE TABLE rulesets (
    id VARCHAR NOT NULL,
    tenant VARCHAR NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    job_id VARCHAR NOT NULL,
    dataset_id VARCHAR NOT NULL,
    folder VARCHAR NOT NULL,
    description JSON NOT NULL,
    CONSTRAINT pk_rulesets PRIMARY KEY (id),
    CONSTRAINT uq_rulesets_job_id UNIQUE (job_id)
);

CREATE INDEX ix_rulesets_tenant_created_at ON rulesets (tenant, created_at);

CREATE TABLE job_inputs (
    job_id VARCHAR NOT NULL,
    input_id VARCHAR NOT NULL,
    CONSTRAINT pk_job_inputs PRIMARY KEY (job_id, input_id),
    CONSTRAINT fk_job_inputs_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);

CREATE INDEX ix_job_inputs_input_id ON job_inputs (input_id);

CREATE TABLE publications (
    id VARCHAR NOT NULL,
    tenant VARCHAR NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    name VARCHAR NOT NULL,
    version INTEGER NOT NULL,
    ruleset_id VARCHAR NOT NULL,
    published_by VARCHAR NOT NULL,
    description JSON NOT NULL,
    CONSTRAINT pk_publications PRIMARY KEY (id),
    CONSTRAINT fk_publications_ruleset_id FOREIGN KEY(ruleset_id) REFERENCES rulesets (id),
    CONSTRAINT uq_publications_tenant_name_version UNIQUE (tenant, name, version)
);

CREATE INDEX ix_publications_ruleset_id ON publications (ruleset_id);

CREATE INDEX ix_publications_tenant_created_at ON publications (tenant, created_at);
