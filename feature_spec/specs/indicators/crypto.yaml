tactic: crypto
indicators:
  - {name: crypto_key_call, says: made or imported a cryptographic key, grade: context, example: {api: CryptGenKey},
     when: [{api: 'crypt(genkey|importkey|derivekey|importpublickey|generatesymmetrickey|generatekeypair|exportkey)'}]}
  - {name: crypto_encrypt_call, says: called an encryption routine, attack: T1486, grade: context, example: {api: CryptEncrypt},
     when: [{api: 'cryptencrypt'}]}
  - {name: crypto_library, says: loaded a cryptography library, grade: context, example: {module: 'C:\Windows\System32\rsaenh.dll'},
     when: [{module: '(^|/)(rsaenh|cryptsp|ncrypt|bcrypt|libcrypto[^/]*|libsodium[^/]*|libgcrypt[^/]*)(\.dll)?$'}]}
  - {name: restart_manager, says: 'loaded the Restart Manager, which frees locked files', attack: T1486, grade: context,
     example: {module: 'C:\Windows\System32\RstrtMgr.dll'}, when: [{module: '(^|/)rstrtmgr(\.dll)?$'}]}
