//! Unlocks, which turn denials into warnings for one object or one namespace, for a limited time.

use std::borrow::Cow;
use std::fmt;
use std::time::SystemTime;

use foldhash::HashMap;

use crate::object::ObjectId;

/// The API group of the kinds Unlock and ClusterUnlock.
pub const UNLOCK_GROUP: &str = "admission.driftgate";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Unlock {
    pub name: String,
    /// Empty for a ClusterUnlock.
    pub namespace: String,
    /// Who made it.
    pub user: String,
    /// Free text from that user.
    pub reason: String,
    pub until: SystemTime,
    /// `None` stands for every object in the unlock's namespace.
    pub object: Option<ObjectId>,
}

/// `shop/deployment-web-x7k2p`, or only the name of a ClusterUnlock.
impl fmt::Display for Unlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{}{slash}{}", self.namespace, self.name)
    }
}

/// The unlocks in the cluster. Each ends by the clock, whether or not it is deleted.
#[derive(Debug, Clone, Default)]
pub struct Unlocks {
    of_objects: HashMap<ObjectId, Vec<Unlock>>,
    of_namespaces: HashMap<String, Vec<Unlock>>,
}

impl Unlocks {
    /// Of several, one that names the object comes before one for its namespace, and then the one that ends last.
    pub fn covering(&self, id: &ObjectId, now: SystemTime) -> Option<&Unlock> {
        self.all_covering(id, now).max_by_key(|unlock| (unlock.object.is_some(), unlock.until, &unlock.name))
    }

    /// Every open unlock that covers the object.
    pub fn all_covering<'u>(&'u self, id: &ObjectId, now: SystemTime) -> impl Iterator<Item = &'u Unlock> + use<'u> {
        let covering = self.of_objects.get(id).into_iter().chain(self.of_namespaces.get(&id.namespace));
        covering.flatten().filter(move |unlock| now < unlock.until)
    }

    pub fn open(&self, now: SystemTime) -> usize {
        let all = self.of_objects.values().chain(self.of_namespaces.values()).flatten();
        all.filter(|unlock| now < unlock.until).count()
    }
}

impl FromIterator<Unlock> for Unlocks {
    /// An unlock never reaches outside its own scope, as that is all that RBAC let its maker unlock.
    fn from_iter<I: IntoIterator<Item = Unlock>>(all: I) -> Self {
        let mut unlocks = Self::default();
        for unlock in all {
            match &unlock.object {
                Some(id) if id.namespace == unlock.namespace => {
                    unlocks.of_objects.entry(id.clone()).or_default().push(unlock);
                }
                None if !unlock.namespace.is_empty() => {
                    unlocks.of_namespaces.entry(unlock.namespace.clone()).or_default().push(unlock);
                }
                _ => {}
            }
        }
        unlocks
    }
}

/// The shell command that unlocks the object, on one line. An object with no name yet needs its whole namespace.
pub fn unlock_command(id: &ObjectId) -> String {
    let dot = if id.group.is_empty() { "" } else { "." };
    let object = [&id.kind.to_lowercase(), dot, &id.group, "/", &id.name].concat();
    let (object, namespace) = (shell_word(&object), shell_word(&id.namespace));
    let object: &[&str] = if id.name.is_empty() { &[] } else { &[&object] };
    let namespace: &[&str] = if id.namespace.is_empty() { &[] } else { &["--namespace", &namespace] };
    [&["driftgate unlock"], object, namespace, &["--for 1h --reason WHY"]].concat().join(" ")
}

/// Quotes text so that a shell reads it back as one word. The result is always printable ASCII.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    let is_printable = |byte: u8| byte == b' ' || byte.is_ascii_graphic();
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@".contains(&byte)) {
        return text.into();
    }
    if text.bytes().all(is_printable) {
        return format!("'{}'", text.replace('\'', r"'\''")).into();
    }
    // The names of roles may hold line breaks. Quotes are escaped too, so that a shell without $'...' runs nothing.
    let escape = |byte: u8| match is_printable(byte) && !b"'\\".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!(r"\x{byte:02x}"),
    };
    format!("$'{}'", text.bytes().map(escape).collect::<String>()).into()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn id(group: &str, kind: &str, namespace: &str, name: &str) -> ObjectId {
        ObjectId { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
    }

    fn unlock(name: &str, namespace: &str, object: Option<&ObjectId>, until: u64) -> Unlock {
        let (user, reason) = ("alice".into(), "INC-42".into());
        Unlock {
            name: name.into(),
            namespace: namespace.into(),
            user,
            reason,
            until: at(until),
            object: object.cloned(),
        }
    }

    #[test]
    fn an_unlock_covers_only_its_own_scope_and_time() {
        let web = id("apps", "Deployment", "shop", "web");
        let role = id("rbac.authorization.k8s.io", "ClusterRole", "", "view");
        let elsewhere = id("apps", "Deployment", "bank", "web");
        let unlocks = Unlocks::from_iter([
            unlock("web", "shop", Some(&web), 10),
            unlock("all", "shop", None, 20),
            unlock("role", "", Some(&role), 10),
            unlock("too-far", "shop", Some(&elsewhere), 30),
            unlock("too-wide", "", None, 30),
        ]);
        for (object, now, expected) in [
            (&web, 9, Some("shop/web")),
            (&web, 10, Some("shop/all")),
            (&web, 20, None),
            (&id("", "ConfigMap", "shop", "web"), 0, Some("shop/all")),
            (&id("", "Namespace", "", "shop"), 0, None),
            (&elsewhere, 0, None),
            (&role, 0, Some("role")),
            (&role, 10, None),
        ] {
            let found = unlocks.covering(object, at(now)).map(Unlock::to_string);
            assert_eq!(found.as_deref(), expected, "{object} at {now}");
        }
        assert_eq!([0, 10, 30].map(|now| unlocks.open(at(now))), [3, 1, 0]);
    }

    #[test]
    fn the_command_names_the_object() {
        for (object, arguments) in [
            (id("apps", "Deployment", "shop", "web"), "deployment.apps/web --namespace shop"),
            (id("", "ConfigMap", "shop", ""), "--namespace shop"),
            (id("", "Namespace", "", "shop"), "namespace/shop"),
        ] {
            assert_eq!(unlock_command(&object), format!("driftgate unlock {arguments} --for 1h --reason WHY"));
        }
    }

    #[test]
    fn a_shell_reads_any_name_back_as_it_was() {
        for name in ["a b", "$(echo no)`echo no`", "it's; \"x\" \\", "two\nlines'\\1\u{2028}é", "*", "~!#"] {
            let word = shell_word(name);
            assert!(word.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{word}");
            let printed = std::process::Command::new("bash").args(["-c", &format!("printf %s {word}")]).output();
            assert_eq!(String::from_utf8(printed.unwrap().stdout).unwrap(), name);
        }
    }
}
