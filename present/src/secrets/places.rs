//! Secrets that are known by where they stand: in a URL, a command, a query or a file of logins.

use super::finding::Kind;
use super::looks::{is_argument, is_chosen, is_generated, is_literal_password, is_placeholder, is_random};
use super::rule::Rule;

/// The parts that the patterns share. Each may use those after it.
const PARTS: [(&str, &str); 8] = [
    // From a program's name up to one of its later arguments.
    ("<later>", r#"(?:\.exe)? (?:<gap><rest>)?? <gap> ["']?"#),
    // More of one command, which may go on over several lines.
    ("<rest>", r#"(?: [^\n|;&`] | "[^"\n]*" | '[^'\n]*' | \\\r?\n )*?"#),
    // Between two arguments, in a shell or in a list.
    ("<gap>", r#"(?: ["'],\s* | (?:[\x20\t]|\\\r?\n)+ )"#),
    // The value of a short flag, apart from it or attached.
    ("<its value>", r#"(?: ["'],\s* | = | (?:[\x20\t]|\\\r?\n)* ) <value>"#),
    ("<value>", r#"(?: <string> | ([^\s"'`;|&\\]*[^\s"'`;|&\\,.)]) )"#),
    ("<string>", r#"(?: \\*"([^"\n]*[^"\n\\]) | \\*'((?:[^'\n]|'')*[^'\n\\]) )"#),
    // An argument of a function, with its comma.
    ("<skip>", r#"\s* (?: "[^"\n]*" | '[^'\n]*' | [^,()"'\n]+ ) \s*,\s*"#),
    ("<word>", r#"[^\s|;&`]+"#),
];

/// Cues, a pattern, and the test of what it captures.
type Place = (&'static str, &'static str, fn(&str) -> bool);

const PASSWORDS: &[Place] = &[
    // Digits before a path or a query are a port.
    (
        "://",
        r#"://[^\s/:"'<>`\[?]*:
           ( (?: \d*[^\d\s/?"'<>`@,;)\]\\] [^\s"'<>`@\\]* | \d+ ) (?:@[^\s"'<>`@/?,\\]*)* ) @[\w\[$/{]"#,
        is_literal_password,
    ),
    ("@tcp(|@unix(", r#"\w:([^\s"'`=:][^\s"'`]*)@(?:tcp|unix)\("#, is_literal_password),
    ("oracle:", r#"jdbc:oracle:\w+:\w+/([^\s"'@]+)@"#, is_literal_password),
    // `.netrc` and `.pgpass`.
    (
        "password",
        r"\b(?:machine|login)\x20+\S+\s+(?:\d+(?:\t|→)\s*)?\+?password\x20+<value> (?m:\s*$|\s+(?:login|machine|account)\s)",
        is_argument,
    ),
    ("machine ", r"machine\x20+\S+\s+login\x20+\S+\s+password\x20+<value>", is_argument),
    (
        ":543|:6432:|:*:",
        r"[\w*]:(?:543\d|6432|\*):(?:[A-Za-z_][\w-]*|\*):(?:[A-Za-z_][\w.@-]*|\*):<value>",
        is_argument,
    ),
    // ODBC's way to quote, and a value that comes before its name.
    (";pwd={|;password={", r";(?i:pwd|password)=\{([^{}\n]+)\}", is_chosen),
    (
        "password\"",
        r#"\bvalue"?\x20*[=:]\x20*"([^"\n]+)",?\s+"?(?:name|key)"?\x20*[=:]\x20*"[\w.-]*(?i:password)""#,
        is_literal_password,
    ),
    // SQL.
    (
        "identified ",
        r#"(?: IDENTIFIED | (?i: (?: (?:(?:create|alter|replace)\s+user(?:\s+if\s+(?:not\s+)?exists)? | on\s+\S+\s+to) \s+\S+ | (?:user|to)\s+\S*['"`@]\S* ) \s+identified) )
           (?i:\s+(?:with\s+\S+\s+)?(?:by|as)\s+(?:password\s+)?) \\*'([^'\n]*[^'\n\\])"#,
        is_literal_password,
    ),
    (
        "identified by",
        r"(?: IDENTIFIED\x20BY | (?i:(?:create|alter)\x20user\x20\S+\x20identified\x20by) )\x20+<value>",
        is_argument,
    ),
    (
        "password",
        r"(?: \bPASSWORD | (?i:\b(?:with|login|encrypted|superuser|createdb|(?:user|role)\x20\S+)\s+password) ) [\x20(]+ \\*'((?:[^'\n]|'')*[^'\n\\])",
        is_literal_password,
    ),
    ("password for", r"(?i:set\x20password\x20for)\x20\S+\s*=\s*<string>", is_literal_password),
    ("gen_salt", r"crypt\('([^'\n]+)',\s*gen_salt", is_literal_password),
    // Functions that take a user and a password.
    (
        "pdo(|mysqli|mysql_connect|getconnection(|sequelize(",
        r"(?:PDO|mysqli|mysqli?_connect|getConnection|Sequelize)\( <skip><skip> <string>",
        is_literal_password,
    ),
    (
        "auth(|auth=(|auth = (|login(|credential(|credentials(",
        r"(?: (?:Basic|Digest|basic_?)[Aa]uth | \bauth\x20?=\x20? | \.(?:login|auth) | NetworkCredential | P(?:lain|assword)Credentials ) \( <skip> <string>",
        is_literal_password,
    ),
    ("securestring", r"(?i:ConvertTo-SecureString(?:\x20-String)?)\x20+<string>", is_literal_password),
    // Databases and queues.
    (
        "mysql|mariadb",
        r"(?:mysql|mariadb)-?(?:dump|admin|import|check|show|pump|sh|binlog)? <later> -p<value>",
        is_argument,
    ),
    // MySQL draws these from all signs, so they can look like anything.
    ("password is generated", r#"password\x20is\x20generated\x20for\x20\S+:\x20([^\s"'`\\]{8,})"#, |it| {
        !is_placeholder(it)
    }),
    ("mysqladmin", r"mysqladmin <later> password <gap><value>", is_argument),
    (
        "mongo|cqlsh|cypher-shell|beeline",
        r"(?:mongo(?:sh|dump|restore|export|import|stat)?|cqlsh|cypher-shell|beeline) <later> -p <its value>",
        is_argument,
    ),
    (
        "redis-|valkey-",
        r"(?:redis|valkey)-(?:cli|benchmark) <later> (?:-a|AUTH|auth) <gap><value>",
        is_argument,
    ),
    // At the prompt of `redis-cli`, with or without a user.
    (
        "> auth ",
        r"(?: :\d{2,5}(?:\[\d+\])? | redis | valkey ) >\x20(?i:auth)\x20+ (?:[\w.@-]+\x20+)?? <value> (?m:[^\w\n]*$)",
        is_argument,
    ),
    (
        "requirepass|masterauth",
        r#"(?:requirepass|masterauth) (?:["'],\s*|\x20) <value> (?m:["']|\s*$|\x20-)"#,
        is_argument,
    ),
    (
        "sqlcmd|bcp |osql |isql |mosquitto_|ipmitool",
        r"(?:sqlcmd|\bbcp|\b[oi]sql|mosquitto_[ps]ub|ipmitool) <later> -P <its value>",
        is_argument,
    ),
    ("sqlplus|expdp|impdp|sqlldr", r#"(?:sqlplus|expdp|impdp|sqlldr) <later> \w+/([^\s"'@/]+)"#, is_argument),
    (
        "rabbitmqctl",
        r"rabbitmqctl <later> (?:add_user|change_password|authenticate_user) <gap><word><gap><value>",
        is_argument,
    ),
    ("ldap", r"ldap(?:search|add|modify|delete|whoami|passwd) <later> -w <its value>", is_argument),
    // Containers and clouds.
    (
        "login",
        r"\b(?:docker|podman|nerdctl|buildah|skopeo|oras|crane|registry|az|oc|cf|argocd|cosign)\x20login <later> -p <its value>",
        is_argument,
    ),
    ("alias set", r"\bmc\x20alias\x20set <gap><word><gap><word><gap><word><gap><value>", is_argument),
    ("--secret-string", r"--secret-string (?:=|<gap>) <value>", is_argument),
    (
        "put-parameter|secret set",
        r"(?:put-parameter|secret\x20set) <later> (?:--value|--body|-b) (?:=|<gap>) <value>",
        is_argument,
    ),
    (
        "-stdin|sudo -s|--with-token|secret create|secret put|--data-file",
        r"(?:echo(?:\x20-n)?|printf(?:\x20'%s')?) <gap><value> \\*.? \s*\| <rest>
          (?: --password-stdin | sudo\x20-S | --with-token | secret\x20(?:create|put) | secrets\x20<rest>--data-file )",
        is_argument,
    ),
    // Other commands.
    ("twine upload", r"twine\x20upload <later> -p <its value>", is_argument),
    ("net user ", r"\bnet\x20user <gap><word><gap><value> <gap> /", is_argument),
    (
        "curl",
        r#"curl <later> (?:-[A-Za-z]*[uU]|--(?:proxy-)?user) (?:=|<gap>)? (?: \\*"[^\s:"]*:([^"\n]*[^"\n\\]) | '[^\s:']*:([^'\n]+) | [^\s:"']*:<value> )"#,
        is_argument,
    ),
    (
        "http |https |xh ",
        r#"\b(?:https?|xh) <later> (?:-a|--auth) (?:=|<gap>) ["']?[^\s:"']+:<value>"#,
        is_argument,
    ),
    ("sshpass", r"sshpass <gap>.? -p <its value>", is_argument),
    (
        "smbclient|rpcclient|lftp",
        r#"(?:smbclient|rpcclient|lftp) <later> -[Uu] <gap>? ["']?[^\s%,]+[%,]<value>"#,
        is_argument,
    ),
    (
        "htpasswd|mosquitto_passwd",
        r"(?:htpasswd|mosquitto_passwd) (?:<gap>-\w+)* <gap> -\w*b\w* (?:<gap>[\w/.~$][^\s|;&`]*){1,2} <gap> (?: <string> | ([^\s|;&`>)]+) )",
        is_argument,
    ),
    (
        "chpasswd",
        r#"(?:echo|printf) <gap> ["']?[\w.-]+:([^\s"']+) ["']? \s*\|\s* (?:sudo\x20)?chpasswd"#,
        is_argument,
    ),
    (" pass:", r"-(?:pass(?:in|out|word)?)\x20pass:<value>", is_argument),
    ("openssl", r"openssl\x20(?:enc|aes\S*) <later> -k <gap><value>", is_argument),
    ("zip ", r"\b(?:un)?zip <later> -P <gap><value>", is_argument),
    ("7z |7za |rar ", r"\b(?:7za?|(?:un)?rar) <later> -p<value>", is_argument),
    ("ssh-keygen", r"ssh-keygen <later> -[NP] <gap><value>", is_argument),
    ("-password ", r"security\x20add-\w+-password <later> -w <gap><value>", is_argument),
    ("> auth ", r"(?m:^)>\x20AUTH\x20+<value>", is_chosen),
    ("git config|npm config", r"config <later> [\w.-]+\.(?:token|password) <gap><value>", is_chosen),
    ("&quot;:", r"(?i:password|secret|token|api_?key)&quot;:\x20?&quot;([^&\s]+)&quot;", is_chosen),
    // Sentences. The others have a name to go by.
    (
        "login with |log in with |sign in with |login as |log in as |sign in as ",
        r#"(?i:(?:log\x20?in|sign\x20in)\x20(?:with|as))\x20\S+\x20/\x20`?<value>"#,
        is_chosen,
    ),
    (
        " as the password| as password| as my password| is the password",
        r#"([^\s"'`]+)["'`]?\x20[ai]s\x20(?:the\x20|my\x20)?password"#,
        is_chosen,
    ),
    (
        "密码|口令",
        r#"(?:密码|口令) (?:是|为|：|:|\x20)+ ["'`]? ([!-~&&[^"'`]]*[!-~&&[^"'`,.;)]])"#,
        is_chosen,
    ),
];

const TOKENS: &[Place] = &[
    ("bearer ", r"[Bb]earer\x20+([\w.~+/=-]{15,}[\w=])", is_generated),
    (
        "bearer ",
        r#"(?i:authorization)["']?\x20?[:=,]\x20?f?["']?Bearer\x20(?:["']\x20?\+\x20?["'])?([\w.~+/=-]{7,}[\w=])"#,
        is_chosen,
    ),
    (
        "curl",
        r#"curl <later> (?:-b|--cookie) <gap> ["']?[\w.-]*(?i:sess|sid|auth|token)[\w.-]*=([^\s"';]+)"#,
        is_chosen,
    ),
    // A token in place of a user, as git and Sentry take it.
    ("://", r"://([\w-]{20,})(?::x-oauth-basic|:)?@\w", is_random),
    ("hooks.slack.com", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})", is_generated),
    ("/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})", is_generated),
    (":AA", r"(?:\b|bot)(\d{8,10}:AA[\w-]{30,})", is_generated),
    ("vault login|vault operator", r"vault\x20(?:login|operator\x20unseal)\x20+<value>", is_chosen),
];

pub(super) fn rules() -> impl Iterator<Item = Rule> {
    [(Kind::Password, PASSWORDS), (Kind::Token, TOKENS)].into_iter().flat_map(|(kind, places)| {
        places.iter().map(move |&(cues, pattern, fits)| {
            let expand = |pattern: String, (name, part): &(&str, &str)| pattern.replace(name, part);
            Rule::new(cues, PARTS.iter().fold(pattern.to_owned(), expand), kind, fits)
        })
    })
}
