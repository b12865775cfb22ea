//! Keys that are known by their issuer's prefix, wherever they stand.

use super::finding::Kind;
use super::looks;
use super::rule::Rule;

/// A key starts a word, or follows an escape such as `\n` or `%3D`.
const START: &str = r"(?: \b | _ | \\[nrt] | %[0-9A-Fa-f]{2} | \[[0-9;]*m )";

/// The kind of key, its prefixes, and what follows them.
const ISSUERS: &[(&str, &str, &str)] = &[
    ("age_key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{40,}"),
    ("alibaba_access_key", "LTAI", r"[A-Za-z0-9]{12,20}\b"),
    ("anthropic_key", "sk-ant-", r"[\w-]{20,}"),
    ("api_key", "sk-", r"[\w-]{20,}"),
    ("atlassian_token", "ATATT3|ATCTT3", r"[\w=-]{40,}"),
    ("aws_access_key", "AKIA|ASIA", r"[A-Z0-9]{16}\b"),
    ("aws_bedrock_key", "ABSKQmVkcm9ja0FQSUtleS", r"[\w+/=]{30,}"),
    ("databricks_token", "dapi", r"[0-9a-f]{32}(?:-\d)?"),
    ("digitalocean_token", "dop_v1_|doo_v1_|dor_v1_", r"[A-Za-z0-9]{30,}"),
    ("docker_token", "dckr_pat_|dckr_oat_", r"[\w-]{20,}"),
    ("doppler_token", "dp.pt.|dp.st.|dp.sa.", r"[\w.-]{40,}"),
    ("figma_token", "figd_", r"[\w-]{30,}"),
    ("fly_token", "fm2_|fo1_", r"[\w+/=-]{40,}"),
    ("github_token", "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", r"\w{30,}"),
    ("gitlab_token", "glpat-|glrt-|gldt-|glptt-|glcbt-|gloas-", r"[\w.-]{19,}[\w-]"),
    ("google_key", "AIza", r"[\w-]{30,}"),
    ("google_token", "ya29.|GOCSPX-", r"[\w.-]{19,}[\w-]"),
    ("google_token", "1//0", r"[\w-]{40,}"),
    ("grafana_token", "glsa_|glc_", r"[\w+/=]{32,}"),
    ("groq_key", "gsk_", r"[A-Za-z0-9]{30,}"),
    ("hugging_face_token", "hf_", r"[A-Za-z0-9]{30,}"),
    ("json_web_token", "eyJ", r"[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"),
    ("langsmith_key", "lsv2_pt_|lsv2_sk_", r"\w{30,}"),
    ("linear_key", "lin_api_", r"[A-Za-z0-9]{30,}"),
    ("new_relic_key", "NRAK-", r"[A-Z0-9]{27}"),
    ("notion_token", "ntn_", r"[A-Za-z0-9]{30,}"),
    ("npm_token", "npm_", r"[A-Za-z0-9]{30,}"),
    ("nvidia_key", "nvapi-", r"[\w-]{30,}"),
    ("one_password_token", "ops_", r"[A-Za-z0-9]{30,}[\w=+/-]*"),
    ("perplexity_key", "pplx-", r"[A-Za-z0-9]{30,}"),
    ("pinecone_key", "pcsk_", r"\w{30,}"),
    ("planetscale_token", "pscale_tkn_|pscale_pw_", r"[\w=-]{30,}"),
    ("postman_key", "PMAK-", r"[0-9a-f-]{50,}"),
    ("pulumi_token", "pul-", r"[0-9a-f]{40}"),
    ("pypi_token", "pypi-AgE", r"[\w-]{30,}"),
    ("replicate_token", "r8_", r"[A-Za-z0-9]{30,}"),
    ("rubygems_key", "rubygems_", r"[0-9a-f]{48}"),
    ("sendgrid_key", "SG.", r"[\w-]{16,}\.[\w-]{16,}"),
    ("sentry_token", "sntrys_|sntryu_", r"[A-Za-z0-9]{30,}[\w=+/-]*"),
    ("shopify_token", "shpat_|shpss_|shpca_|shppa_", r"[A-Za-z0-9]{30,}"),
    ("slack_token", "xoxa-|xoxb-|xoxc-|xoxe-|xoxp-|xoxr-|xoxs-|xapp-", r"[\w-]{16,}"),
    ("square_token", "sq0atp-|sq0csp-", r"[\w-]{22,}"),
    ("stripe_key", "sk_live_|sk_test_|rk_live_|rk_test_", r"\w{16,}"),
    ("supabase_key", "sbp_|sb_secret_", r"[\w-]{20,}"),
    ("tailscale_key", "tskey-", r"[\w-]{20,}"),
    ("tavily_key", "tvly-", r"[\w-]{30,}"),
    ("vault_token", "hvs.|hvb.", r"[\w-]{24,}"),
    ("webhook_secret", "whsec_", r"[\w+/=]{24,}"),
    ("xai_key", "xai-", r"[A-Za-z0-9]{30,}"),
];

pub(super) fn rules() -> impl Iterator<Item = Rule> {
    ISSUERS.iter().map(|&(name, prefixes, rest)| {
        let pattern = format!("{START} ((?:{}){rest})", prefixes.replace('.', r"\."));
        Rule::new(prefixes, pattern, Kind::Issued(name), looks::is_generated)
    })
}
