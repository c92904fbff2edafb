//! What the name of a setting, flag, header or variable says about its value.

use super::lists;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// A person may have chosen the value, so it can be any words.
    Password,
    /// `API_KEY`, `access_token`.
    Token,
    /// `secret` or `tlsSecret`, whose value is as often the name of a Secret.
    Vague,
    /// `key` or `sig`, whose value counts only if it looks generated.
    Weak,
    Cookie,
}

/// Every name that `Name::of` knows contains one of these.
pub const STEMS: &str = "pass pw psw psk secret token key cred auth bearer cookie sig sess sid \
    salt pepper jwt otp pin pat dockerc code response mnemonic seed community license hmac \
    assertion encrypt appid heslo \
    kennwort senha clave wachtwoord haslo parola sifre contrasena losenord salasana";

const PASSWORD_ENDINGS: &str = "password passwords passw passwd passphrase passcode pswd pwd passwort \
    kennwort senha wachtwoord haslo contrasena losenord salasana heslo masterauth bindpw rootpw mnemonic";
const PASSWORD_WORDS: &str = "pw psw passe clave parola sifre psk";
const NOT_PASSWORDS: &str = "bypass compass surpass overpass trespass encompass multipass oldpwd";

/// Names in other scripts, or with accents. They are found wherever they stand in a word.
pub const FOREIGN: &[(Name, &str)] = &[
    (Name::Password, "密码,密碼,口令,パスワード,暗証番号,비밀번호,패스워드,암호,пароль,contraseña"),
    (
        Name::Password,
        "hasło,κωδικός πρόσβασης,κωδικός,şifre,lösenord,jelszó,mật khẩu,كلمة المرور,סיסמה,รหัสผ่าน,पासवर्ड",
    ),
    (
        Name::Token,
        "密钥,秘钥,密鑰,金鑰,私钥,令牌,凭证,凭据,トークン,秘密鍵,シークレット,キー,토큰,токен,секрет",
    ),
    (Name::Weak, "ключ,schlüssel,clé"),
];

/// These may follow the telling word and change nothing: `PASSWORD_B64`, `client-key-data`.
const QUALIFIERS: &str = "b base data value string str text plain raw hex hash enc encoded \
    encrypted pem json old new prod production live dev test staging confirm confirmation v";

/// After one of these, the value is a fact about the secret: `PASSWORD_FILE`, `tokenTTL`.
const FACTS: &str = "file files filename path dir name names namespace ref refs id ids uid url uri \
    endpoint host port addr address server service type kind mode method length len size count \
    limit min max ttl age timeout expiry expiration expires interval seconds time at enabled \
    disabled required policy provider source store manager version format field header prefix \
    env var stdin command cmd user username authentication encryption encoder algorithm error \
    failed reset change changed review request controller volume mount arn hint prompt helper \
    secret selector audience issuer plugin config class status less through";

const SECRET_KEYS: &str = "api access secret private priv account client signing sign encryption \
    encrypt crypto license licence master certificate auth session app application shared jwt hmac \
    aes subscription admin root deploy service storage unseal recovery webhook ssh consumer gossip";

/// What is looked up by one of these keys is no secret.
const OTHER_KEYS: &str = "public pub cache partition foreign topology label taint sort \
    routing idempotency lock object map host row shard hash group leader resource node pod \
    annotation selector config configmap index unique duplicate range message queue item cluster \
    redis s bucket tag kms work election toleration name existing";

/// `imagePullSecret` names a Secret.
const OBJECT_SECRETS: &str = "tls ssl pull existing ca cert certificate default kubernetes k s \
    source target external sealed registry credentials credential kubeconfig config ingress token";

const OTHER_TOKENS: &str = "continue continuation page next pagination sync cancellation \
    idempotency unexpected invalid lock fencing resume account";

impl Name {
    pub fn of(name: &str) -> Option<Name> {
        let mut words = words(name);
        while words.len() > 1 && words.last().is_some_and(|last| lists(QUALIFIERS, last)) {
            words.pop();
        }
        let (last, earlier) = words.split_last()?;
        let previous = earlier.last().map_or("", String::as_str);
        // `STRIPE_KEY` is a variable, and those hold the thing itself.
        let is_variable = !name.contains(char::is_lowercase) && words.len() > 1;
        let owner = |ending: &str| {
            last.strip_suffix(ending).map(|start| if start.is_empty() { previous } else { start })
        };
        let is_routing = last == "pass" && lists("proxy fastcgi uwsgi grpc first second", previous);
        if is_password(last) && !is_routing {
            return Some(if name == "pass" || name == "PASS" {
                Name::Token
            } else {
                Name::Password
            });
        }
        if let Some(owner) = owner("key").or(owner("keys")) {
            return match () {
                _ if lists(OTHER_KEYS, owner) || lists("monkey turkey hotkey", last) => None,
                // Charts use `passwordKey` for the name of a Secret's entry.
                _ if !is_variable && (is_password(owner) || owner == "token") => Some(Name::Weak),
                _ if lists(SECRET_KEYS, owner) || is_variable => Some(Name::Token),
                _ => Some(Name::Weak),
            };
        }
        if let Some(owner) = owner("secret") {
            let is_vague = owner.is_empty() && name != "SECRET" || lists(OBJECT_SECRETS, owner);
            return Some(if is_vague { Name::Vague } else { Name::Token });
        }
        if let Some(owner) = owner("token").or(owner("tokens")) {
            let is_weak = lists(OTHER_TOKENS, owner) || last.ends_with('s');
            return Some(if is_weak { Name::Weak } else { Name::Token });
        }
        match last.as_str() {
            "cookie" | "cookies" if !is_variable => Some(Name::Cookie),
            "bearer" | "jwt" | "otp" | "totp" | "dockerconfigjson" | "dockercfg" => {
                Some(Name::Token)
            }
            "cookie" | "salt" | "pepper" | "pat" | "pin" if is_variable => Some(Name::Token),
            "auth" | "credential" | "credentials" | "creds" | "community" | "pin" => {
                Some(Name::Vague)
            }
            "authorization" | "sig" | "signature" | "salt" | "pepper" | "pat" | "hmac" | "seed"
            | "license" | "session" | "sid" | "assertion" | "encrypt" => Some(Name::Weak),
            _ if last.ends_with("sessionid") || last.ends_with("sessid") => Some(Name::Weak),
            "id" if previous == "session" || previous == "secret" => Some(Name::Weak),
            _ if lists(FACTS, last) => None,
            // `DB_PASSWORD_EU`, `TOKEN_GITHUB`.
            _ if earlier.iter().any(|word| word != "pass" && is_password(word)) => {
                Some(Name::Token)
            }
            _ if earlier.iter().any(|word| lists("secret token key pass apikey", word)) => {
                Some(Name::Weak)
            }
            _ => None,
        }
    }
}

fn is_password(word: &str) -> bool {
    let has_ending = PASSWORD_ENDINGS.split_ascii_whitespace().any(|it| word.ends_with(it));
    (has_ending || word.ends_with("pass") || lists(PASSWORD_WORDS, word))
        && !lists(NOT_PASSWORDS, word)
}

/// The words of a name in any case style, in lower case and without digits.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for c in name.chars() {
        let is_start =
            !previous.is_ascii_alphabetic() || previous.is_lowercase() && c.is_uppercase();
        match words.last_mut() {
            _ if !c.is_ascii_alphabetic() => {}
            Some(word) if !is_start => word.push(c.to_ascii_lowercase()),
            _ => words.push(c.to_ascii_lowercase().into()),
        }
        previous = c;
    }
    // `passWord` and `pass_phrase` are one word.
    words.dedup_by(|later, earlier| {
        let is_one = earlier == "pass" && lists("word phrase code", later);
        earlier.extend(is_one.then_some(later.as_str()));
        is_one
    });
    words
}

pub fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}
