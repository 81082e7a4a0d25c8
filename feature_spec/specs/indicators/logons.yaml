# What a source's logons add up to. `feature_spec.processes.guessing` works these behaviours out.
tactic: credential_access
indicators:
  - {name: password_guessing, says: guessed passwords, attack: T1110.001, grade: strong,
     example: {did: many wrong ones for alice from 10.0.0.5}, when: [{did: '^many wrong ones for '}]}
  - {name: password_spraying, says: sprayed passwords, attack: T1110.003, grade: strong,
     example: {did: wrong ones for many accounts from 10.0.0.5}, when: [{did: '^wrong ones for many accounts '}]}
  - {name: logon_after_guessing, says: logged on after passwords had been guessed, attack: T1110, grade: strong,
     blatant: true, example: {did: got in as alice from 10.0.0.5}, when: [{did: '^got in as '}]}
  - {name: logon_after_many_failures, says: logged on after many wrong passwords, attack: T1110.001, grade: medium,
     example: {did: a steady run of them from 10.0.0.5}, when: [{did: '^a steady run of them '}]}
  - {name: many_passwords_used, says: tried the passwords of other accounts, attack: T1110.003, grade: medium,
     example: {did: five or more accounts in minutes}, when: [{did: '^five or more accounts in minutes'}]}
  - {name: guessing_from_internet, says: is one of many on the internet that guess passwords here, tactic: context,
     grade: context, example: {did: guessed from 192.0.2.5 as others do}, when: [{did: '^guessed from .* as others do$'}]}
  - {name: remote_logon, says: logged on from another computer, tactic: context, grade: context,
     example: {did: logged on from 10.0.0.5}, when: [{did: '^logged on '}]}
  # Only the site's history can tell, so it adds this to a `remote_logon`.
  - {name: logon_from_new_source, says: logged on from a source that is new for this account and host,
     tactic: lateral_movement, attack: T1078, grade: weak,
     example: {did: first logged on from 10.0.0.5}, when: [{did: '^first logged on '}]}
